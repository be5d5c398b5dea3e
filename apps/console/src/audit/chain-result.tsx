import type { ChainCheck } from '@lockstep/protocol';
import { Alert, Anchor, Text } from '@mantine/core';
import { CircleCheck, CircleX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { CopyBlock } from '../parts/copy.js';
import { count } from '../parts/text.js';

/** The verifier's own messages speak of a file's lines. */
const FAULTS: Record<string, string> = {
  edited: 'The event does not match its hash: it was changed in the database after it was recorded.',
  'out-of-order': 'The event is missing: it was removed from the database.',
  'broken-chain': 'The event does not follow the one before it: one of the two was replaced.',
  rewritten: 'A signature covers another history than the one stored: events before it were rewritten.',
};

interface ChainResultProps {
  result: ChainCheck;
  contains: string | undefined;
  onLeave: () => void;
}

export function ChainResult({ result, contains, onLeave }: ChainResultProps): ReactNode {
  if (!result.ok) {
    const { code, event, message } = result;
    const title =
      code === 'not-contained'
        ? 'The chain does not hold your hash'
        : `The chain is broken${event === null ? '' : ` at event ${event}`}`;
    return (
      <Alert color="red" icon={<CircleX size={18} />} title={title} style={{ overflowWrap: 'anywhere' }}>
        <Text>{FAULTS[code] ?? message}</Text>
        {event !== null && (
          <>
            <Text mt={4}>
              The check stopped there, so it says nothing of later events. Export the trail now, and keep the
              file.
            </Text>
            <Anchor
              component={Link}
              to={`/audit?checkpoints=shown&cursor=${event + 2}`}
              onClick={onLeave}
              c="inherit"
              underline="always"
            >
              Show the trail at that point
            </Anchor>
          </>
        )}
      </Alert>
    );
  }
  const { verified, revoked } = result.checkpoints;
  return (
    <>
      <Alert color="teal" icon={<CircleCheck size={18} />} title="The server found no break in the chain">
        <Text>
          It read {count(result.count, 'event')}. Each matches its hash and follows the one before.{' '}
          {verified > 0
            ? `The history agrees with ${count(verified, 'signed checkpoint')}.`
            : 'No signed checkpoint vouches for them yet.'}
          {revoked > 0 && ` Left aside, because the key is revoked: ${count(revoked, 'checkpoint')}.`}
          {contains && ' The chain passes through the hash that you gave.'}
        </Text>
      </Alert>
      <Text>Keep today’s head hash outside Lockstep, to give to a later check:</Text>
      <CopyBlock label="head hash" text={result.head} />
    </>
  );
}
