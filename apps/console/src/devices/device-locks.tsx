import type { Device } from '@lockstep/protocol';
import {
  DEFAULT_TARGET,
  LOCK_NAMES,
  reportedTargets,
  TARGET_TITLES,
  type Lock,
  type Locks,
  type TargetReport,
} from '@lockstep/model';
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

function LocksTable({ label, locks }: { label: string; locks: Locks }): ReactNode {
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

const FILE_WORDS: Record<TargetReport['file']['state'], string> = {
  installed: 'held the policy',
  changed: 'differed from the policy',
  foreign: "was another tool's file",
  missing: 'was missing',
  unknown: 'could not be read',
};

/** A section for each target of the device's policy. */
export function DeviceLocks({ device: { locks, runtimes } }: { device: Device }): ReactNode {
  const held = Object.values(locks).some(({ basis }) => basis !== null);
  const others = reportedTargets(runtimes);
  return (
    <>
      <Section title={others.length > 0 ? TARGET_TITLES[DEFAULT_TARGET] : 'Locks'}>
        <LocksTable label="The four locks" locks={locks} />
        {held && <LockBases />}
      </Section>
      {others.map((target) => (
        <TargetLocks key={target.name} {...target} />
      ))}
    </>
  );
}

function TargetLocks({ title, locks, file, clients }: TargetReport & { title: string }): ReactNode {
  return (
    <Section title={title}>
      <LocksTable label={`${title}'s four locks`} locks={locks} />
      <Text size="xs" c="dimmed">
        At the last report, {file.path} {FILE_WORDS[file.state]}.
        {clients.length === 0 && ` No copy of ${title} was found, so the locks are judged for a current one.`}
      </Text>
      {clients.map(({ path, version, user }) => (
        <Text key={`${user} ${path}`} size="xs" c="dimmed" style={{ overflowWrap: 'anywhere' }}>
          {path}: version {version ?? 'unknown'}, for {user ?? 'everyone'}
        </Text>
      ))}
    </Section>
  );
}
