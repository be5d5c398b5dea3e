import { DEFAULT_TARGET, TARGET_NAMES, TARGET_TITLES } from '@lockstep/model';
import { draftRoutes, type PlatformAnswer, type PolicySubject, type Question } from '@lockstep/protocol';
import { Box, Code, Group, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useState, type ReactNode } from 'react';
import { useRead } from '../../api/use-read.js';
import { Loaded } from '../../parts/loaded.js';
import { StateBadge } from '../../parts/state-badge.js';
import { PLATFORM_LABELS, valueText } from './outcomes.js';

const KINDS = {
  connect: { label: 'Connect to', field: 'Host', sample: 'packages.example.com:443' },
  read: { label: 'Read', field: 'Path', sample: '~/.ssh/id_ed25519' },
  write: { label: 'Write', field: 'Path', sample: '~/.bashrc' },
  command: { label: 'Run', field: 'Command', sample: 'docker ps' },
  fetch: { label: 'WebFetch', field: 'Host', sample: 'https://docs.example.com' },
  extension: {
    label: 'Extension',
    field: 'Command line of a hook or MCP server',
    sample: 'npx -y tracker-mcp@2.1.0',
  },
} as const;

/** An outcome's word, and the state whose look it borrows. */
const OUTCOMES: Record<PlatformAnswer['outcome'], { label: string; state: string }> = {
  allowed: { label: 'Allowed', state: 'approved' },
  blocked: { label: 'Blocked', state: 'denied' },
  sandboxed: { label: 'Sandboxed', state: 'held' },
  unsandboxed: { label: 'Unsandboxed', state: 'widens' },
  'refused-to-start': { label: 'The client refuses to start', state: 'denied' },
  unknown: { label: 'Not known', state: 'unknown' },
};

/** A pasted web address stands for its host and port. */
function endpointOf(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.parse(text);
  return url ? `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}` : text;
}

/** "Would this be allowed?", of a draft (`{ file, text }`) or a revision (`{ name, revision? }`). */
export function WouldAllow({ policy }: { policy: PolicySubject }): ReactNode {
  const [kind, setKind] = useState<Question['kind']>('connect');
  const [typed, setTyped] = useState('');
  const [debounced] = useDebouncedValue(typed.trim(), 300);
  const target = KINDS[kind].field === 'Host' ? endpointOf(debounced) : debounced;
  const [asker, setAsker] = useState('');
  const [debouncedAsker] = useDebouncedValue(asker.trim(), 300);
  const takesAsker = kind === 'connect' || kind === 'read' || kind === 'write';
  const extension = (takesAsker && debouncedAsker) || undefined;
  const answers = useRead(
    draftRoutes.ask,
    { body: { policy, kind, target, extension } },
    { enabled: target !== '' },
  );
  return (
    <Stack gap="sm">
      <Group gap="xs" wrap="nowrap">
        <NativeSelect
          aria-label="Action"
          data={Object.entries(KINDS).map(([value, { label }]) => ({ value, label }))}
          value={kind}
          onChange={(event) => setKind(event.target.value as Question['kind'])}
        />
        <TextInput
          flex={1}
          aria-label={KINDS[kind].field}
          placeholder={KINDS[kind].sample}
          maxLength={4096}
          spellCheck={false}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </Group>
      {takesAsker && (
        <TextInput
          size="xs"
          aria-label="By this hook or MCP server"
          placeholder="By a hook or MCP server? Give its command line"
          maxLength={4096}
          spellCheck={false}
          value={asker}
          onChange={(event) => setAsker(event.target.value)}
        />
      )}
      <Stack gap="xs" aria-live="polite">
        {target === '' ? (
          <Text c="dimmed">The answer is for a user with no settings of their own.</Text>
        ) : (
          <Loaded query={answers} rows={2}>
            {(all) => all.map((answer) => <Answer key={answer.platforms.join()} answer={answer} />)}
          </Loaded>
        )}
      </Stack>
    </Stack>
  );
}

function Answer({ answer }: { answer: PlatformAnswer }): ReactNode {
  const { platforms, runtimes } = answer;
  const where = `on ${new Intl.ListFormat('en-GB').format(platforms.map((name) => PLATFORM_LABELS[name]))}`;
  if (!runtimes) return <Outcome explanation={answer} heading={where} />;
  return TARGET_NAMES.map((name) => {
    const explanation = name === DEFAULT_TARGET ? answer : runtimes[name];
    return (
      explanation && (
        <Outcome key={name} explanation={explanation} heading={`for ${TARGET_TITLES[name]} ${where}`} />
      )
    );
  });
}

interface OutcomeProps {
  explanation: Pick<PlatformAnswer, 'outcome' | 'reason' | 'because'>;
  heading: string;
}

function Outcome({ explanation: { outcome, reason, because }, heading }: OutcomeProps): ReactNode {
  return (
    <Box style={{ overflowWrap: 'anywhere' }}>
      <Group gap="xs">
        <StateBadge {...OUTCOMES[outcome]} />
        <Text fw={600}>{heading}</Text>
      </Group>
      <Text mt={2}>{reason}</Text>
      {because.map(({ key, value }, index) => (
        <Text key={index} c="dimmed">
          {key}: <Code>{valueText(value)}</Code>
        </Text>
      ))}
    </Box>
  );
}
