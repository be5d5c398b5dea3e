// The pieces that every view of activity shares.
import type { ActivityRow } from '@lockstep/model';
import type { CutShort, FleetActivity } from '@lockstep/protocol';
import { Anchor, Box, Stack, Text } from '@mantine/core';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'react-router';
import { Notice } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { count } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { useLeaving } from '../parts/way-back.js';

export function keyOf({ target, kind, outcome }: ActivityRow): string {
  return `${target} ${kind} ${outcome}`;
}

/** It leads to the host's page in the console, and never to the host. `from` names the page that it is on. */
export function Host({ row, to, from }: { row: FleetActivity; to: string; from: string }): ReactNode {
  const notes = [
    row.dismissed && 'Dismissed',
    row.kind === 'fetch' && 'By WebFetch',
    row.cutShort && 'From an account that was cut short',
  ];
  return (
    <Box miw="9rem" style={{ overflowWrap: 'anywhere' }}>
      <Anchor
        component={Link}
        to={to}
        state={useLeaving(from)}
        fw={600}
        c={row.dismissed ? 'dimmed' : undefined}
      >
        {/* A long name breaks between its parts where it can. */}
        {row.target.split(/(?=[.:])/).map((part, index) => (
          <Fragment key={index}>
            <wbr />
            {part}
          </Fragment>
        ))}
      </Anchor>
      <Text size="xs" c="dimmed">
        {notes.filter(Boolean).join(' · ')}
      </Text>
    </Box>
  );
}

export function Outcome({ outcome, lastAt }: Pick<ActivityRow, 'outcome' | 'lastAt'>): ReactNode {
  return (
    <Stack gap={2} align="flex-start">
      <StateBadge state={outcome} />
      <Text size="xs" c="dimmed">
        <Time at={lastAt} />
      </Text>
    </Stack>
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
