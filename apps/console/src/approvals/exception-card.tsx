import type { Exception } from '@lockstep/protocol';
import { Anchor, Code, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { useId, type ReactNode } from 'react';
import { Link } from 'react-router';
import { Facts } from '../parts/facts.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';
import { durationText, visible } from '../parts/text.js';
import { ExceptionActions } from './exception-actions.js';
import { EXCEPTION_STATE_LABELS, openingOf } from './exception-words.js';

/** `order` is the level of its heading. */
export function ExceptionCard({ exception, order }: { exception: Exception; order: 2 | 3 }): ReactNode {
  const { state, device, user, value, opens, reason, notes, approvedBy, decidedBy, comment } = exception;
  const id = useId();
  const open = state === 'pending' || state === 'approved';
  return (
    <Paper component="article" aria-labelledby={id} withBorder p={order === 2 ? 'md' : 'sm'}>
      <Stack gap="sm">
        <Group justify="space-between" align="flex-start" wrap="nowrap">
          <Title order={order} id={id} miw={0}>
            {openingOf(exception)}
          </Title>
          <StateBadge state={state} label={EXCEPTION_STATE_LABELS[state]} />
        </Group>
        <Facts
          facts={{
            'Asked by': (
              <>
                <bdi>{visible(user)}</bdi> on{' '}
                <Anchor component={Link} to={`/devices/${device.id}`}>
                  {visible(device.hostname)}
                </Anchor>
                {device.owner && ` (owned by ${device.owner})`}, <Time at={exception.requestedAt} />
              </>
            ),
            'Asked for': value !== opens && <Code>{visible(value)}</Code>,
            Reason: <span style={{ whiteSpace: 'pre-wrap' }}>{visible(reason)}</span>,
            Time: <Term exception={exception} />,
            'Approved by': approvedBy,
            'Denied by': state === 'denied' && decidedBy,
            'Revoked by': state === 'revoked' && decidedBy,
            Comment: comment,
            Reach:
              open &&
              notes.map((note) => (
                <Text key={note} span display="block">
                  {visible(note)}
                </Text>
              )),
          }}
        />
        <ExceptionActions exception={exception} />
      </Stack>
    </Paper>
  );
}

function Term({
  exception: { state, seconds, thread, expiresAt, endedAt, approvedAt },
}: {
  exception: Exception;
}): ReactNode {
  const sooner = thread && `, or sooner when the work on ${thread.branch} is merged`;
  if (state === 'pending') return `${durationText(seconds)} from its approval${sooner ?? ''}`;
  if (!approvedAt) return `${durationText(seconds)} asked for, never granted`;
  if (state === 'approved') {
    return (
      <>
        Ends <Time at={expiresAt} />
        {sooner}
      </>
    );
  }
  return (
    <>
      From <Time at={approvedAt} exactly /> to <Time at={endedAt ?? expiresAt} exactly />
    </>
  );
}
