import type { LineupEntry } from '@lockstep/protocol';
import { Anchor, Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { StateBadge } from '../../parts/state-badge.js';
import { stageOf } from '../../rollouts/rollout-words.js';

/** Each revision of a policy that is on offer, and how. */
export function Modes({ entry: { current, staged, monitored, rollout } }: { entry: LineupEntry }): ReactNode {
  return (
    <Stack gap={4}>
      {current && <Mode state="enforced" revision={current.revision} />}
      {staged && rollout && (
        <Mode
          state={rollout.state}
          label={rollout.state === 'running' ? 'Rolling out' : undefined}
          revision={staged.revision}
        >
          <Anchor component={Link} to={`/rollouts/${rollout.id}`}>
            {stageOf(rollout)}
          </Anchor>
        </Mode>
      )}
      {monitored && <Mode state="monitored" revision={monitored.revision} />}
    </Stack>
  );
}

function Mode(props: { state: string; label?: string; revision: number; children?: ReactNode }): ReactNode {
  return (
    <Group style={{ gap: '2px 8px' }}>
      <StateBadge state={props.state} label={props.label} />
      <Text textWrap="nowrap">revision {props.revision}</Text>
      {props.children}
    </Group>
  );
}
