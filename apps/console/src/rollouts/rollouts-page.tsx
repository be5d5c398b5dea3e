import { rolloutRoutes } from '@lockstep/protocol';
import { Anchor, Button, Progress, Stack, Text } from '@mantine/core';
import { Rocket } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useRead } from '../api/use-read.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Pager, useCursor } from '../parts/pager.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { lookOf } from '../parts/states.js';
import { Time } from '../parts/time.js';
import { RolloutRevisions, stageOf } from './rollout-parts.js';

export function RolloutsPage(): ReactNode {
  const query = { cursor: useCursor(), limit: 25 };
  const rollouts = useRead(rolloutRoutes.list, { query }, { every: 3000, keepPrevious: true });
  return (
    <Page
      title="Rollouts"
      lead="A rollout gives a change to a share of the devices at a time, and halts if they fail."
    >
      <Section>
        <Loaded query={rollouts}>
          {({ items, next }) => (
            <>
              <DataTable
                label="Rollouts"
                rows={items}
                keyOf={({ id }) => id}
                empty={
                  <Empty
                    icon={Rocket}
                    title="No rollouts"
                    action={
                      <Button component={Link} to="/policies" variant="default">
                        See the policies
                      </Button>
                    }
                  >
                    One starts when a policy is published in stages.
                  </Empty>
                }
                columns={[
                  {
                    title: 'Rollout',
                    cell: ({ id }) => (
                      <Anchor component={Link} to={`/rollouts/${id}`} fw={600} textWrap="nowrap">
                        Rollout {id}
                      </Anchor>
                    ),
                  },
                  { title: 'Carries', cell: ({ policies }) => <RolloutRevisions policies={policies} /> },
                  { title: 'State', cell: ({ state }) => <StateBadge state={state} /> },
                  {
                    title: 'Progress',
                    width: '30%',
                    cell: (rollout) => (
                      <Stack gap={4}>
                        <Text>{stageOf(rollout)}</Text>
                        <Progress
                          aria-hidden
                          size="sm"
                          value={rollout.stages[rollout.stage - 1] ?? 0}
                          color={lookOf(rollout.state).color}
                        />
                        {rollout.reason && (
                          <Text size="xs" c="dimmed">
                            {rollout.reason}
                          </Text>
                        )}
                      </Stack>
                    ),
                  },
                  {
                    title: 'Started',
                    cell: ({ startedAt, author }) => (
                      <>
                        <Time at={startedAt} />
                        <Text size="xs" c="dimmed">
                          by {author}
                        </Text>
                      </>
                    ),
                  },
                ]}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
