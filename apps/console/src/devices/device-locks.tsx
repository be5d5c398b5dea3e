import type { Device } from '@lockstep/protocol';
import { LOCK_NAMES, type Lock, type Locks } from '@lockstep/model';
import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { DataTable } from '../parts/data-table.js';
import { LockBases, StateBadge } from '../parts/state-badge.js';
import { Section } from '../parts/section.js';
import { LOCK_LABELS } from '../parts/states.js';
import { DatedText } from '../parts/time.js';
import { LOCK_PROMISES } from './words.js';

export function LockBadge({ lock: { state, basis } }: { lock: Pick<Lock, 'state' | 'basis'> }): ReactNode {
  return <StateBadge state={state} label={basis ? `Held, ${basis}` : undefined} />;
}

export function LocksTable({ label, locks }: { label: string; locks: Locks }): ReactNode {
  return (
    <DataTable
      label={label}
      rows={LOCK_NAMES}
      keyOf={(name) => name}
      columns={[
        {
          title: 'Lock',
          width: 170,
          cell: (name) => (
            <>
              <Text fw={600}>{LOCK_LABELS[name]}</Text>
              <Text size="xs" c="dimmed">
                {LOCK_PROMISES[name]}
              </Text>
            </>
          ),
        },
        { title: 'State', width: 100, cell: (name) => <LockBadge lock={locks[name]} /> },
        { title: 'Reason', cell: (name) => <DatedText text={locks[name].reason} /> },
      ]}
    />
  );
}

export function DeviceLocks({ device: { locks, runtimes } }: { device: Device }): ReactNode {
  const held = Object.values(locks).some(({ basis }) => basis !== null);
  return (
    <Section title={runtimes.codex ? 'Claude Code' : 'Locks'}>
      <LocksTable label="The four locks" locks={locks} />
      {held && <LockBases />}
    </Section>
  );
}
