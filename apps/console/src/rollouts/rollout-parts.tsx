import type { Rollout } from '@lockstep/protocol';
import { Anchor, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { comparePath, revisionPath } from '../parts/address.js';

/** The revisions that a rollout carries, each a link to what it changes. */
export function RolloutRevisions({ policies }: Pick<Rollout, 'policies'>): ReactNode {
  return (
    <Stack component="span" gap={2}>
      {policies.map(({ name, from, revision }) => (
        <Text component="span" key={name}>
          <Anchor
            component={Link}
            to={from ? comparePath(name, from, revision) : revisionPath(name, revision)}
            fw={600}
          >
            {name}
          </Anchor>{' '}
          {from ? `revision ${from} to ${revision}` : `revision ${revision}, a new policy`}
        </Text>
      ))}
    </Stack>
  );
}

export function stageOf({ stage, stages }: Rollout): string {
  return `Stage ${stage} of ${stages.length}, ${stages[stage - 1]}%`;
}
