import { deviceRoutes, serverRoutes, type DeviceDetail, type LockChange } from '@lockstep/protocol';
import { Anchor, Box, Button, Group, Stack, Text, ThemeIcon, Timeline } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { UserCog } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'react-router';
import { api } from '../api/api.js';
import { useRead } from '../api/use-read.js';
import { Failure } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { LOCK_LABELS, lookOf } from '../parts/states.js';
import { Time } from '../parts/time.js';
import { LockBadge } from './device-locks.js';
import { reachesStart, timelineOf, type Moment } from './timeline.js';

const STEP = 8;

/** Newest first, as in a device's own `changes`. */
async function everyChange(id: string, signal: AbortSignal): Promise<LockChange[]> {
  const changes: LockChange[] = [];
  let cursor: string | undefined;
  do {
    const page = await api.call(
      deviceRoutes.history,
      { params: { id }, query: { cursor, limit: 1000 } },
      { signal },
    );
    changes.push(...page.items);
    cursor = page.next ?? undefined;
  } while (cursor);
  return changes.toReversed();
}

export function DeviceTimeline({ device }: { device: DeviceDetail }): ReactNode {
  const { id, changes: latest } = device;
  const [shown, setShown] = useState(STEP);
  const events = useRead(serverRoutes.audit, { query: { subject: id, action: 'device', order: 'newest' } });
  const history = useQuery({
    queryKey: ['read', 'every change', id, latest[0]?.at],
    queryFn: ({ signal }) => everyChange(id, signal),
    enabled: shown > STEP && !reachesStart(latest),
  });
  const whole = history.data !== undefined || reachesStart(latest);
  // The oldest of the latest changes may be only part of its report, and nothing before it is known yet.
  const moments = timelineOf(device, history.data ?? latest, events.data?.items ?? []).filter(
    ({ at }) => whole || Date.parse(at) > Date.parse(latest.at(-1)?.at ?? at),
  );
  const audit = (
    <Anchor component={Link} to={`/audit?subject=${id}`}>
      Audit trail
    </Anchor>
  );
  return (
    <Section title="Timeline" actions={audit}>
      {events.error && (
        <Failure error={events.error} title="What people did to it is missing" retry={events.refetch} />
      )}
      <Timeline bulletSize={24} lineWidth={2}>
        {moments.slice(0, shown).map((moment, index) => {
          const { color, icon: Icon } = moment.look
            ? lookOf(moment.look)
            : { color: 'indigo', icon: UserCog };
          const bullet = (
            <ThemeIcon variant="light" color={color} size={24} radius="xl">
              <Icon size={14} />
            </ThemeIcon>
          );
          return (
            <Timeline.Item key={index} bullet={bullet} mt={index > 0 ? 'md' : 0}>
              <MomentView moment={moment} />
            </Timeline.Item>
          );
        })}
      </Timeline>
      {history.error && <Failure error={history.error} retry={history.refetch} />}
      {(!whole || moments.length > shown) && (
        <Button
          variant="default"
          size="xs"
          w="fit-content"
          loading={history.isLoading}
          onClick={() => setShown(shown + 3 * STEP)}
        >
          Show earlier
        </Button>
      )}
    </Section>
  );
}

function MomentView({ moment: { at, title, text, changes = [] } }: { moment: Moment }): ReactNode {
  return (
    <Stack gap={4}>
      <Group justify="space-between" align="baseline" wrap="nowrap">
        <Text fw={600} miw={0}>
          {title}
        </Text>
        <Text c="dimmed" size="xs">
          <Time at={at} exactly />
        </Text>
      </Group>
      {text && <Text>{text}</Text>}
      {changes.map((change, index) => (
        <Group key={index} gap="xs">
          <Text w={124}>{LOCK_LABELS[change.lock]}</Text>
          <LockBadge lock={change} />
          {change.before && (
            <Text c="dimmed" size="xs">
              was {[change.before.state, change.before.basis].filter(Boolean).join(', ')}
            </Text>
          )}
        </Group>
      ))}
      {changes.length > 0 && (
        <Box component="details" fz="xs" c="dimmed">
          <summary>Reasons</summary>
          {changes.map(({ lock, reason }, index) => (
            <Text key={index} size="xs" mt={4}>
              <b>{LOCK_LABELS[lock]}:</b> {reason}
            </Text>
          ))}
        </Box>
      )}
    </Stack>
  );
}
