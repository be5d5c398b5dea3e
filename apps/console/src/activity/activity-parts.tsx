// The pieces that every view of activity shares.
import type { ActivityRow } from '@lockstep/model';
import type { CutShort } from '@lockstep/protocol';
import { Anchor, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { Notice } from '../parts/section.js';
import { count } from '../parts/text.js';
import { useLeaving } from '../parts/way-back.js';

export function keyOf({ target, kind, outcome }: ActivityRow): string {
  return `${target} ${kind} ${outcome}`;
}

/** It leads to the host's page in the console, and never to the host. `from` names the page that it is on. */
export function Host({ row, to, from }: { row: ActivityRow; to: string; from: string }): ReactNode {
  const notes = [row.kind === 'fetch' && 'By WebFetch', row.cutShort && 'From an account that was cut short'];
  return (
    <div>
      <Anchor component={Link} to={to} state={useLeaving(from)} fw={600} style={{ overflowWrap: 'anywhere' }}>
        {row.target}
      </Anchor>
      <Text size="xs" c="dimmed">
        {notes.filter(Boolean).join(' · ')}
      </Text>
    </div>
  );
}

export function whoText({ users, devices }: ActivityRow): string {
  return `${count(users, 'person', 'people')} on ${count(devices, 'device')}`;
}

/** Nothing while the list is whole. */
export function CutShortNotice({ cutShort }: { cutShort: CutShort }): ReactNode {
  if (cutShort.count === 0) return null;
  return (
    <Notice>
      <b>This list is cut short.</b> {count(cutShort.users, 'account')} on {count(cutShort.devices, 'device')}{' '}
      had more activity than is kept for one account, so it leaves out at least{' '}
      {count(cutShort.count, 'attempt')}. Other accounts' rows are whole.
    </Notice>
  );
}
