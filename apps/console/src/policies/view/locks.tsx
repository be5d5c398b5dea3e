import { valueAt, type JsonObject, type LockName } from '@lockstep/model';
import { Anchor, Code, Group, Paper, SimpleGrid, Stack, Text, Title } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { count } from '../../parts/text.js';
import { StateBadge } from '../../parts/state-badge.js';
import { LOCK_LABELS } from '../../parts/states.js';
import { valueText } from '../changes/outcomes.js';
import { LEARNING } from '../learning.js';

interface Wording {
  /** Its switch and its lists are dotted keys under `sandbox`. */
  key: string;
  on: string;
  off: string;
  /** A list with no `none` is left out when it is empty. */
  lists: { key: string; title: string; none?: string }[];
}

const WORDINGS: [LockName, Wording][] = [
  [
    'sandbox',
    {
      key: 'enabled',
      on: 'Shell commands must run in the sandbox.',
      off: 'The policy does not turn the sandbox on, so no lock does anything.',
      lists: [
        { key: 'enabledPlatforms', title: 'Only on these platforms; others are exempt' },
        { key: 'excludedCommands', title: 'Commands that run outside it', none: 'None' },
        { key: 'filesystem.allowWrite', title: 'Writable, besides the project' },
        { key: 'filesystem.denyWrite', title: 'Never writable' },
      ],
    },
  ],
  [
    'domains',
    {
      key: 'network.allowManagedDomainsOnly',
      on: 'Commands may reach only the allowed hosts. People cannot add their own.',
      off: 'People and repositories can add hosts to those that are allowed here.',
      lists: [
        { key: 'network.allowedDomains', title: 'Allowed hosts', none: 'None' },
        { key: 'network.deniedDomains', title: 'Denied hosts, whatever allows them' },
      ],
    },
  ],
  [
    'readPaths',
    {
      key: 'filesystem.allowManagedReadPathsOnly',
      on: 'People cannot reopen a denied path. Other paths stay readable.',
      off: 'People and repositories can reopen a path that is denied here.',
      lists: [
        { key: 'filesystem.denyRead', title: 'Denied paths', none: 'None' },
        { key: 'filesystem.allowRead', title: 'Reopened by the policy' },
      ],
    },
  ],
  [
    'failIfUnavailable',
    {
      key: 'failIfUnavailable',
      on: 'Where the sandbox cannot start, the client must refuse to start.',
      off: 'Where the sandbox cannot start, commands may run without it.',
      lists: [],
    },
  ],
];

const FIRST_ENTRIES = 12;

/** What hardened settings ask for. Whether a lock holds is for each device to say. */
export function Locks({ settings, learn }: { settings: JsonObject; learn?: boolean }): ReactNode {
  const at = (key: string): unknown => valueAt(settings, ['sandbox', ...key.split('.')]);
  return (
    <SimpleGrid cols={2} spacing="sm">
      {WORDINGS.map(([lock, { key, on, off, lists }]) => {
        const asked = at(key) === true;
        const learns = learn && lock === 'domains';
        return (
          <Paper key={lock} role="group" aria-label={LOCK_LABELS[lock]} withBorder p="sm" miw={0}>
            <Stack gap="xs">
              <Group justify="space-between">
                <Title order={3}>{LOCK_LABELS[lock]}</Title>
                {learns ? (
                  <StateBadge state="learning" label="Off: learning" />
                ) : (
                  <StateBadge state={asked ? 'on' : 'off'} />
                )}
              </Group>
              <Text>{learns ? LEARNING : asked ? on : off}</Text>
              {lists.map((list) => (
                <Entries key={list.key} title={list.title} none={list.none} value={at(list.key)} />
              ))}
            </Stack>
          </Paper>
        );
      })}
    </SimpleGrid>
  );
}

export function Entries({ title, none, value }: { title: string; none?: string; value: unknown }): ReactNode {
  const [all, { toggle }] = useDisclosure();
  const entries: unknown[] = Array.isArray(value) ? value : [];
  if (entries.length === 0 && !none) return null;
  return (
    <div>
      <Text size="xs" c="dimmed" fw={600} mb={4}>
        {title}
      </Text>
      <Group gap={4}>
        {entries.length === 0 && <Text>{none}</Text>}
        {entries.slice(0, all ? undefined : FIRST_ENTRIES).map((entry, index) => (
          <Code key={index} style={{ overflowWrap: 'anywhere' }}>
            {valueText(entry)}
          </Code>
        ))}
        {entries.length > FIRST_ENTRIES && (
          <Anchor component="button" size="xs" aria-expanded={all} onClick={toggle}>
            {all ? 'Show fewer' : `Show ${count(entries.length - FIRST_ENTRIES)} more`}
          </Anchor>
        )}
      </Group>
    </div>
  );
}
