import type { Device } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/model';
import { Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Facts } from '../parts/facts.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { LOCK_LABELS } from '../parts/states.js';
import { Time } from '../parts/time.js';
import { runtimeLabel } from './words.js';

type Proof = Device['proofs'][number];
type LockProof = Proof['locks']['sandbox'];

const RESULTS = {
  proved: { state: 'sufficient', label: 'Proved' },
  failed: { state: 'failed', label: 'Failed' },
  'not-proved': { state: 'unknown', label: 'Not proved' },
  off: { state: 'off', label: 'Not asked for' },
};

export function DeviceProofs({ device: { proofs, policy } }: { device: Device }): ReactNode {
  const tested = policy && `${policy.name} r${policy.revision}`;
  return (
    <Section
      title="Last proof"
      lead={proofs.length > 0 && `The probes of ${tested}, run in the device's own sandbox.`}
    >
      {proofs.length === 0 && (
        <Text c="dimmed">
          {tested
            ? `It has reported no proof of ${tested}. A proof runs the policy's probes in the device's own sandbox.`
            : 'It has reported no policy to prove.'}
        </Text>
      )}
      {proofs.map(({ runtime, version, result, ranAt, reason, locks }) => (
        <Stack key={runtime} gap={6}>
          <Group justify="space-between" gap="xs">
            <Title order={3} miw={0}>
              {runtimeLabel(runtime)} {version}
            </Title>
            <StateBadge {...RESULTS[result]} />
          </Group>
          {reason && <Text>{reason}</Text>}
          <Facts
            facts={{
              Ran: <Time at={ranAt} />,
              ...Object.fromEntries(LOCK_NAMES.map((name) => [LOCK_LABELS[name], outcomeOf(locks[name])])),
            }}
          />
        </Stack>
      ))}
    </Section>
  );
}

function outcomeOf({ result, provedAt }: LockProof): ReactNode {
  if (result === 'failed') return <StateBadge {...RESULTS.failed} />;
  if (result !== 'not-proved' || !provedAt) return RESULTS[result].label;
  return (
    <>
      Last proved <Time at={provedAt} />
    </>
  );
}
