import { Button, Code } from '@mantine/core';
import { useEffect, useRef, type ReactNode } from 'react';
import { useLocation, useNavigate } from 'react-router';
import { proposalIn } from '../../parts/proposal.js';
import { Notice } from '../../parts/section.js';
import { withProposed } from './proposed.js';
import type { Draft } from './use-draft.js';

interface ProposalNoticeProps {
  draft: Draft;
  onChange: (draft: Draft) => void;
}

/** Writes another page's proposal into the draft, on top of whatever the draft holds, and says what it did. */
export function ProposalNotice({ draft, onChange }: ProposalNoticeProps): ReactNode {
  const { pathname, search, state } = useLocation() as {
    pathname: string;
    search: string;
    state: object | null;
  };
  const navigate = useNavigate();
  const proposal = proposalIn(state);
  const text = proposal ? withProposed(draft, proposal.edit) : null;
  // The history remembers that it was offered, or a reload would bring back what the author has taken out.
  const wasOffered = state !== null && 'offered' in state;
  const offered = useRef(false);
  useEffect(() => {
    if (!proposal || wasOffered || offered.current) return;
    offered.current = true;
    if (text !== null && text !== draft.text) onChange({ ...draft, text });
    void navigate(pathname + search, { replace: true, state: { ...state, offered: true } });
  });
  if (!proposal) return null;

  const { edit, effect, risks } = proposal;
  const key = edit.path.join('.');
  const change =
    'set' in edit ? (
      <Code>{`${key}: ${edit.set}`}</Code>
    ) : (
      <>
        <Code style={{ overflowWrap: 'anywhere' }}>{edit.append}</Code> under <Code>{key}</Code>
      </>
    );
  const write = text !== null && (
    <Button size="xs" variant="default" flex="none" onClick={() => onChange({ ...draft, text })}>
      Write it in
    </Button>
  );
  return (
    <>
      {text === draft.text ? (
        <Notice>
          Your draft has {change}. {effect}
        </Notice>
      ) : (
        <Notice urgent={text === null} action={write}>
          Your draft lacks {change}.
          {text === null && ' It cannot be added to the text as that is written, so add it yourself.'}
        </Notice>
      )}
      {risks.length > 0 && (
        <Notice urgent>
          <b>Risky.</b> {risks.join(' ')}
        </Notice>
      )}
    </>
  );
}
