import type { Rollout } from '@lockstep/protocol';
import { Alert } from '@mantine/core';
import type { ReactNode } from 'react';
import { lookOf } from '../parts/states.js';
import { Time } from '../parts/time.js';
import { durationText } from '../parts/text.js';

/** Why a rollout is where it is, and what happens next. */
export function RolloutStatus({ rollout }: { rollout: Rollout }): ReactNode {
  const { color, icon: Icon } = lookOf(rollout.state);
  const [title, next] = wordsFor(rollout);
  return (
    <Alert role="status" color={color} icon={<Icon size={18} />} title={title}>
      {rollout.reason} {next}
    </Alert>
  );
}

function wordsFor({ state, soakEndsAt, soakSeconds, stages, stage }: Rollout): [string, ReactNode] {
  if (state === 'halted')
    return [
      'It halted by itself',
      'No more devices move. Those that moved keep the change until it is aborted or replaced.',
    ];
  if (state === 'paused')
    return [
      'Someone paused it',
      'No more devices move until it is resumed. Those that moved keep the change.',
    ];
  if (state === 'completed')
    return ['It reached its last stage', 'Its revisions were put in force for every device that they match.'];
  if (state === 'aborted')
    return [
      'It was aborted',
      'The moved devices were sent back to the revisions in force, where there were any.',
    ];
  if (state === 'superseded') return ['It was superseded', 'Its revisions were never put in force.'];
  if (!soakEndsAt)
    return [
      'Waiting for devices to report',
      `This stage lasts ${durationText(soakSeconds)} from when enough of its devices have reported.`,
    ];
  return [
    'Watching the moved devices',
    <>
      Unless too many fail, it goes on to {stages[stage]}% <Time at={soakEndsAt} />.
    </>,
  ];
}
