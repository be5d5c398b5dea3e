import { Box, Button, Code, Group, Modal, Stack, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { Link, useNavigate } from 'react-router';
import { showFailure } from '../api/use-change.js';
import { policyPath } from '../parts/address.js';
import { proposing } from '../parts/proposal.js';
import { Notice } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { count, visible } from '../parts/text.js';
import { useLeaving } from '../parts/way-back.js';
import type { ActivityQuery } from './activity-filters.js';
import { readChoices, type Choice } from './policy-choices.js';

interface AllowButtonProps {
  target: string;
  /** Whose requests for it count. */
  filter: ActivityQuery;
  /** The page that it is on, to which the editor leads back. */
  from: string;
  size?: 'xs';
}

/** Null when there is nothing to add, or no list that the entry could be written into. */
function draftOf({ policy, entry }: Choice): ReturnType<typeof proposing> | null {
  const { path } = entry;
  if (entry.state !== 'missing' || !path) return null;
  return proposing(policy, {
    edit: { path, append: entry.value },
    effect: 'Publishing opens it for everyone under this policy, and under those that extend it.',
    risks: entry.risks.map(({ message }) => message),
  });
}

/** Opens a draft of the policy that the people who asked are under. It asks first only when there is no single answer. */
export function AllowButton({ target, filter, from, size }: AllowButtonProps): ReactNode {
  const navigate = useNavigate();
  const leaving = useLeaving(from);
  const [asking, setAsking] = useState(false);
  const choices = useMutation({ mutationFn: () => readChoices(target, filter), onError: showFailure });
  const allow = (): void =>
    choices.mutate(undefined, {
      onSuccess([first, ...others]) {
        const draft = first && others.length === 0 && draftOf(first);
        if (draft) void navigate(draft.to, { state: { ...draft.state, ...leaving } });
        else setAsking(true);
      },
    });
  return (
    <>
      <Button
        variant={size ? 'default' : 'filled'}
        size={size}
        px={size && 8}
        aria-label={`Allow in policy: ${target}`}
        aria-busy={choices.isPending}
        onClick={() => choices.isPending || allow()}
      >
        Allow in policy
      </Button>
      <Modal
        opened={asking}
        onClose={() => setAsking(false)}
        size="lg"
        title={`Allow ${target}`}
        style={{ overflowWrap: 'anywhere' }}
      >
        <Choices choices={choices.data ?? []} from={from} />
      </Modal>
    </>
  );
}

function Choices({ choices, from }: { choices: Choice[]; from: string }): ReactNode {
  if (choices.length === 0)
    return (
      <Text>
        No device that asked for it reports a policy that is in force now, so there is none to change.
      </Text>
    );
  const open = choices.filter(({ entry }) => entry.state === 'missing');
  const risks = new Set(open.flatMap(({ entry }) => entry.risks.map(({ message }) => message)));
  return (
    <Stack>
      {open.length > 1 && (
        <Text>Choose the policy to change. Nothing reaches a device until you publish.</Text>
      )}
      {risks.size > 0 && (
        <Notice urgent>
          <b>Risky.</b> {[...risks].join(' ')}
        </Notice>
      )}
      <Stack component="ul" aria-label="Policies" p={0} m={0}>
        {choices.map((choice) => (
          <ChoiceRow key={`${choice.policy} ${choice.entry.key}`} choice={choice} from={from} />
        ))}
      </Stack>
    </Stack>
  );
}

function ChoiceRow({ choice, from }: { choice: Choice; from: string }): ReactNode {
  const { policy, people, isPartial, children, entry } = choice;
  const draft = draftOf(choice);
  const leaving = useLeaving(from);
  return (
    <Group component="li" justify="space-between" align="flex-start" wrap="nowrap">
      <Box miw={0}>
        <Text fw={600}>{policy}</Text>
        <Text size="xs" c="dimmed">
          {people > 0 && `${isPartial ? 'At least ' : ''}${count(people, 'person', 'people')} asked. `}
          {children.length > 0 && `Extended by ${new Intl.ListFormat('en-GB').format(children)}.`}
        </Text>
        <Text>
          <Advice {...choice} />
        </Text>
      </Box>
      {entry.state === 'allowed' ? (
        <StateBadge state="approved" label="Allowed now" />
      ) : (
        <Button
          component={Link}
          to={policyPath(policy, '/edit')}
          state={{ ...draft?.state, ...leaving }}
          aria-label={`${draft ? 'Open a draft' : 'Edit'}: ${policy}`}
          variant={draft ? 'filled' : 'default'}
          size="xs"
          flex="none"
        >
          {draft ? 'Open a draft' : 'Edit'}
        </Button>
      )}
    </Group>
  );
}

function Advice({ entry: { state, key, path, value, risks }, extensions }: Choice): ReactNode {
  if (state === 'allowed') return 'The revision in force lets it through.';
  if (state === 'denied') return risks[0]?.message;
  if (path)
    return (
      <>
        Adds <Code>{value}</Code> to <Code>{key}</Code>.
      </>
    );
  return (
    <>
      The extension {visible(extensions.join(', '))} asked. If it is an MCP server, list <Code>{value}</Code>{' '}
      for its command line under <Code>{key}</Code>. Devices report no command lines, so this cannot be
      drafted.
    </>
  );
}
