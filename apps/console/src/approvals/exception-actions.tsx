import { exceptionRoutes, whyOwnRequest, type Exception } from '@lockstep/protocol';
import { Button, NativeSelect, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../api/api.js';
import { useMay } from '../api/session.js';
import { showFailure, useChange } from '../api/use-change.js';
import { readPublished } from '../editor/draft/published.js';
import type { Draft } from '../editor/draft/use-draft.js';
import { withLineFeeds } from '../editor/text/policy-text.js';
import { durationText, visible } from '../parts/text.js';
import { policyPath } from '../parts/address.js';
import { DecisionBar, DecisionButton, useDecider } from './decision-controls.js';
import { openingOf } from './exception-words.js';

const READERS = 'The person who asked sees it.';
const USUAL_SECONDS = [1, 8, 24, 7 * 24, 30 * 24].map((hours) => hours * 3600);

export function ExceptionActions({ exception }: { exception: Exception }): ReactNode {
  const may = useMay();
  const own = whyOwnRequest(exception, exception.device.owner, useDecider());
  const { state, approvedAt } = exception;
  const renewable = state === 'approved' || (state === 'expired' && approvedAt !== null);
  const grant = state === 'pending' ? 'approve' : renewable && 'renew';
  const end = state === 'pending' ? 'deny' : state === 'approved' && 'revoke';
  const mayGrant = grant && may(exceptionRoutes[grant]);
  const mayEnd = end && may(exceptionRoutes[end]);
  const mayPromote = state === 'approved' && may(exceptionRoutes.promote);
  if (!mayGrant && !mayEnd && !mayPromote) return null;
  return (
    <DecisionBar obstacle={mayGrant && own}>
      {mayPromote && <PromoteButton exception={exception} />}
      {mayEnd && <End key={end} exception={exception} step={end} />}
      {mayGrant && <Grant key={grant} exception={exception} step={grant} disabled={own !== null} />}
    </DecisionBar>
  );
}

interface GrantProps {
  exception: Exception;
  step: 'approve' | 'renew';
  disabled: boolean;
}

function Grant({ exception, step, disabled }: GrantProps): ReactNode {
  const { id, seconds: asked, notes } = exception;
  const [seconds, setSeconds] = useState(asked);
  const grant = useChange(exceptionRoutes[step], { done: `Granted for ${durationText(seconds)}.` });
  const label = step === 'approve' ? 'Approve' : 'Renew';
  const choices = [...new Set([...USUAL_SECONDS, asked])].toSorted((a, b) => a - b);
  return (
    <DecisionButton
      label={label}
      title={`${label} this exception?`}
      variant={step === 'approve' ? 'filled' : 'default'}
      disabled={disabled}
      readers={READERS}
      onDecide={(comment) => grant.mutateAsync({ params: { id }, body: { comment, seconds } })}
    >
      <Text fw={600}>{openingOf(exception)}</Text>
      <Text>{visible(notes.join(' '))}</Text>
      <NativeSelect
        label="For how long"
        description="Counted from now. The device's policy sets the longest time."
        data={choices.map((each) => ({
          value: String(each),
          label: `${durationText(each)}${each === asked ? ' (as asked)' : ''}`,
        }))}
        value={String(seconds)}
        onChange={(event) => setSeconds(Number(event.currentTarget.value))}
      />
    </DecisionButton>
  );
}

const ENDINGS = {
  deny: { label: 'Deny', done: 'The request is denied.', follows: 'Nothing opens. They can ask again.' },
  revoke: {
    label: 'Revoke',
    done: 'The exception is revoked.',
    follows:
      'It closes when the device next hears from the server. An offline device keeps it until it expires.',
  },
};

function End({ exception, step }: { exception: Exception; step: keyof typeof ENDINGS }): ReactNode {
  const { label, done, follows } = ENDINGS[step];
  const end = useChange(exceptionRoutes[step], { done });
  return (
    <DecisionButton
      label={label}
      title={`${label} this exception?`}
      danger
      readers={READERS}
      onDecide={(comment) => end.mutateAsync({ params: { id: exception.id }, body: { comment } })}
    >
      <Text fw={600}>{openingOf(exception)}</Text>
      <Text>{follows}</Text>
    </DecisionButton>
  );
}

/** Opens the editor on the device's policy with the exception written into it. */
export function PromoteButton({ exception: { id } }: { exception: Exception }): ReactNode {
  const navigate = useNavigate();
  const promote = useMutation({
    mutationFn: async () => {
      const { policy, revision, file, text } = await api.call(exceptionRoutes.promote, { params: { id } });
      const base = (await readPublished(policy, revision))?.text ?? null;
      const draft: Draft = { file, text: withLineFeeds(text), base };
      await navigate(`${policyPath(policy, '/edit')}?exception=${id}`, { state: draft });
    },
    onError: showFailure,
  });
  return (
    <Button variant="default" size="xs" loading={promote.isPending} onClick={() => promote.mutate()}>
      Draft as policy
    </Button>
  );
}
