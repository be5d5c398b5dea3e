import { rolloutRoutes, type Rollout } from '@lockstep/protocol';
import { Progress, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { count } from '../parts/text.js';
import { Loaded } from '../parts/loaded.js';

/** A rollout completes when its last stage begins, so this says how many devices have the change in fact. */
export function Arrival({ policies }: Pick<Rollout, 'policies'>): ReactNode {
  const delivery = useRead(rolloutRoutes.delivery, { body: { policies } }, { every: 5000 });
  return (
    <Loaded query={delivery} rows={1}>
      {({ devices, arrived, withdrawn }) => (
        <>
          {withdrawn.length < policies.length && (
            <>
              <Text fw={600} role="status" mt="xs">
                {count(arrived)} of {count(devices, 'device')} reported having it
              </Text>
              <Progress aria-hidden size="lg" color="teal" value={(100 * arrived) / Math.max(devices, 1)} />
            </>
          )}
          {withdrawn.length > 0 && (
            <Text c="dimmed">
              No longer in force:{' '}
              {withdrawn.map(({ name, revision }) => `${name} revision ${revision}`).join(', ')}.
            </Text>
          )}
        </>
      )}
    </Loaded>
  );
}
