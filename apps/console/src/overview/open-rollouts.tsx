import type { Rollout } from '@lockstep/protocol';
import { Box, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { count } from '../parts/text.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';
import { LinkRow, SeeAll } from './card-parts.js';

export function OpenRollouts({ rollouts }: { rollouts: Rollout[] }): ReactNode {
  return (
    <Section title="Rollouts under way" actions={<SeeAll to="/rollouts">All rollouts</SeeAll>}>
      <Stack gap={0}>
        {rollouts.length === 0 && <Text c="dimmed">No rollout is under way.</Text>}
        {rollouts.map(({ id, state, reason, policies, stages, stage, startedAt }) => (
          <LinkRow key={id} to={`/rollouts/${id}`}>
            <Box miw={0}>
              <Text fw={600} truncate>
                {policies[0]?.name}, revision {policies[0]?.revision}
                {policies.length > 1 &&
                  `, and ${count(policies.length - 1, 'other policy', 'other policies')}`}
              </Text>
              <Text size="xs" c="dimmed">
                Stage {stage} of {stages.length}, for {stages[stage - 1]}% of its devices · started{' '}
                <Time at={startedAt} />
              </Text>
              {reason && (
                <Text size="xs" lineClamp={2}>
                  {reason}
                </Text>
              )}
            </Box>
            <StateBadge state={state} />
          </LinkRow>
        ))}
      </Stack>
    </Section>
  );
}
