import { COUNTED_LOCK_STATES, type CountedLockState } from '@lockstep/protocol';
import type { LockName } from '@lockstep/model';
import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { count } from '../parts/text.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { LOCK_LABELS, lookOf } from '../parts/states.js';
import { fleetPath, share } from './figures.js';
import { LinkRow, ShareBar } from './card-parts.js';

interface LockCardProps {
  name: LockName;
  counts: Record<CountedLockState, number>;
  devices: number;
}

export function LockCard({ name, counts, devices }: LockCardProps): ReactNode {
  const rows = COUNTED_LOCK_STATES.filter((counted) => counts[counted] > 0).map((counted) => {
    const [state = counted, basis] = counted.split(':');
    const color = `${lookOf(state).color}.${basis === 'enforced' ? 8 : 6}`;
    return { counted, state, label: basis && `Held, ${basis}`, color, value: counts[counted] };
  });
  const held = counts['held:enforced'] + counts['held:observed'];
  return (
    <Section title={LOCK_LABELS[name]}>
      <Stack gap={2} mt={-10}>
        <LinkRow to={fleetPath({ lock: `${name}=held` })}>
          <Text c="dimmed">
            <Text span fz={24} fw={700} lh={1} c="bright">
              {share(held, devices)}
            </Text>{' '}
            held
          </Text>
        </LinkRow>
        <ShareBar parts={rows} />
      </Stack>
      <Stack gap={0}>
        {rows.map(({ counted, state, label, value }) => (
          <LinkRow key={counted} to={fleetPath({ lock: `${name}=${counted}` })}>
            <StateBadge state={state} label={label} />
            <Text fw={600} flex="none">
              {count(value)}
            </Text>
          </LinkRow>
        ))}
      </Stack>
    </Section>
  );
}
