import { FLEET_VERDICTS, type Overview } from '@lockstep/protocol';
import { Anchor, Box, Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { count } from '../parts/text.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { lookOf } from '../parts/states.js';
import { fleetPath, share, VERDICT_MEANINGS } from './figures.js';
import { LinkRow, ShareBar } from './card-parts.js';

export function Compliance({
  devices,
  verdicts,
  locks,
}: Pick<Overview, 'devices' | 'verdicts' | 'locks'>): ReactNode {
  return (
    <Section title="Compliance">
      <Group align="baseline" gap="xs">
        <Anchor component={Link} to={fleetPath({ verdict: 'compliant' })} fz={40} fw={700} lh={1} c="inherit">
          {share(verdicts.compliant, devices)}
        </Anchor>
        <Text c="dimmed">
          compliant, of{' '}
          <Anchor component={Link} to={fleetPath()} underline="always">
            {count(devices, 'device')}
          </Anchor>
        </Text>
      </Group>
      {locks.domains.off > locks.sandbox.off && (
        <Text size="sm">
          The domain lock is off on{' '}
          <Anchor component={Link} to={fleetPath({ lock: 'domains=off' })} underline="always" inherit>
            {count(locks.domains.off, 'device')}
          </Anchor>
          , as it is while a policy learns.
        </Text>
      )}
      <ShareBar
        parts={FLEET_VERDICTS.map((each) => ({ color: `${lookOf(each).color}.6`, value: verdicts[each] }))}
      />
      <Stack gap={0}>
        {FLEET_VERDICTS.map((verdict) => (
          <LinkRow key={verdict} to={fleetPath({ verdict })}>
            <Box>
              <StateBadge state={verdict} />
              <Text size="xs" c="dimmed">
                {VERDICT_MEANINGS[verdict]}
              </Text>
            </Box>
            <Text fw={650} size="lg" flex="none">
              {count(verdicts[verdict])}
            </Text>
          </LinkRow>
        ))}
      </Stack>
    </Section>
  );
}
