// How a policy that learns is marked, and the drafts that begin and end learning.
import { policyRoutes } from '@lockstep/protocol';
import { Alert, Anchor, Button, type ButtonProps } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useMay } from '../api/session.js';
import { proposing } from '../parts/proposal.js';
import { lookOf } from '../parts/states.js';

export const LEARNING = 'Unlisted hosts are let through and recorded. Denied hosts stay blocked.';

/** As many as a plan replays. */
export const LEARNED_DAYS = 30;

/** The hosts that a policy's devices asked for. Some, such as local ports, are blocked even while it learns. */
export function learnedPath(name: string): string {
  return `/activity?${new URLSearchParams({ policy: name, days: String(LEARNED_DAYS) })}`;
}

export function LearningNotice({ name }: { name: string }): ReactNode {
  const { color, icon: Icon } = lookOf('learning');
  return (
    <Alert
      role="note"
      color={color}
      icon={<Icon size={18} />}
      title="This policy learns: its domain lock is off"
    >
      {LEARNING} So do unlisted hosts for Codex, and for Claude Code's shell commands on macOS.{' '}
      <Anchor component={Link} to={learnedPath(name)} underline="always" c="inherit">
        See what it would block
      </Anchor>
    </Alert>
  );
}

/** Opens a draft that learns, or no longer does. Nothing for a role that may not publish. */
export function LearningButton({
  name,
  learn,
  label,
  ...button
}: { name: string; learn: boolean; label?: string } & ButtonProps): ReactNode {
  if (!useMay()(policyRoutes.publish)) return null;
  const effect = learn
    ? `${LEARNING} The domain lock will read off.`
    : 'The review shows whom that would stop, going by the hosts that were recorded.';
  return (
    <Button
      component={Link}
      {...proposing(name, { edit: { path: ['learn'], set: learn }, effect, risks: [] })}
      variant="default"
      {...button}
    >
      {label ?? (learn ? 'Start learning' : 'Stop learning')}
    </Button>
  );
}
