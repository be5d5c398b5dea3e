import type { Device } from '@lockstep/protocol';
import type { TargetReport } from '@lockstep/model';
import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../parts/section.js';
import { LocksTable } from './device-locks.js';

const FILE_WORDS: Record<TargetReport['file']['state'], string> = {
  installed: 'held the policy',
  changed: 'differed from the policy',
  foreign: "was another tool's file",
  missing: 'was missing',
  unknown: 'could not be read',
};

/** Nothing, unless the device's policy targets Codex. */
export function DeviceCodex({ device: { runtimes } }: { device: Device }): ReactNode {
  if (!runtimes.codex) return null;
  const { locks, file, clients } = runtimes.codex;
  return (
    <Section title="Codex CLI">
      <LocksTable label="Codex's four locks" locks={locks} />
      <Text size="xs" c="dimmed">
        At the last report, {file.path} {FILE_WORDS[file.state]}.
        {clients.length === 0 && ' No copy of Codex was found, so the locks are judged for a current one.'}
      </Text>
      {clients.map(({ path, version, user }) => (
        <Text key={`${user} ${path}`} size="xs" c="dimmed" style={{ overflowWrap: 'anywhere' }}>
          {path}: version {version ?? 'unknown'}, for {user ?? 'everyone'}
        </Text>
      ))}
    </Section>
  );
}
