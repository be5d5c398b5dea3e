// What a device says that its coding agents did. Accounts' own processes report it, so no verdict rests on it.
import { TARGET_TITLES, type TargetName } from '@lockstep/model';
import { activityRoutes } from '@lockstep/protocol';
import { Anchor, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { daysAgo, hostPath, periodText } from '../activity/activity-filters.js';
import { CutShortNotice, Host, keyOf, Outcome } from '../activity/activity-parts.js';
import { useRead } from '../api/use-read.js';
import { revisionPath } from '../parts/address.js';
import { DataTable } from '../parts/data-table.js';
import { Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { count, visible } from '../parts/text.js';
import { Time } from '../parts/time.js';

const DAYS = 30;
const HOSTS_SHOWN = 8;
const SESSIONS_SHOWN = 50;
const LIVE = { every: 10_000 };

export function DeviceActivity({ device }: { device: string }): ReactNode {
  const query = { device, since: daysAgo(DAYS), limit: HOSTS_SHOWN };
  const list = useRead(activityRoutes.list, { query }, LIVE);
  const params = new URLSearchParams({ device, days: String(DAYS), dismissed: 'any' });
  const all = (
    <Anchor component={Link} to={`/activity?${params}`}>
      All its activity
    </Anchor>
  );
  return (
    <Section title="Activity" lead={`In the ${periodText(DAYS)}.`} actions={all}>
      <Loaded query={list} rows={1}>
        {({ items, next, cutShort }) => (
          <>
            <CutShortNotice cutShort={cutShort} />
            <DataTable
              label="Hosts"
              rows={items}
              keyOf={keyOf}
              empty={<Text c="dimmed">It reported no blocked host.</Text>}
              columns={[
                {
                  title: 'Host',
                  cell: (row) => <Host row={row} to={hostPath(row.target, params)} from="Device" />,
                },
                { title: 'Outcome', cell: (row) => <Outcome {...row} /> },
                { title: 'Attempts', align: 'right', cell: (row) => count(row.count) },
              ]}
            />
            {next && <More>These are its first {HOSTS_SHOWN} hosts.</More>}
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function DeviceSessions({ device }: { device: string }): ReactNode {
  const query = { device, since: daysAgo(DAYS), limit: SESSIONS_SHOWN };
  const list = useRead(activityRoutes.sessions, { query }, LIVE);
  return (
    <Section title="Client sessions" lead={`How many began under each revision, in the ${periodText(DAYS)}.`}>
      <Loaded query={list} rows={1}>
        {({ items, next }) => (
          <>
            <DataTable
              label="Client sessions"
              rows={items}
              keyOf={(_, index) => index}
              empty={<Text c="dimmed">It reported no session.</Text>}
              columns={[
                {
                  title: 'Began under',
                  cell: ({ policy: { name, revision } }) => (
                    <Anchor component={Link} to={revisionPath(name, revision)}>
                      {visible(name)}, revision {revision}
                    </Anchor>
                  ),
                },
                {
                  title: 'Person',
                  cell: ({ user, client, version }) => (
                    <div style={{ overflowWrap: 'anywhere' }}>
                      {visible(user)}
                      <Text size="xs" c="dimmed">
                        {Object.hasOwn(TARGET_TITLES, client) ? TARGET_TITLES[client as TargetName] : client}{' '}
                        {version}
                      </Text>
                    </div>
                  ),
                },
                { title: 'Sessions', align: 'right', cell: (sessions) => count(sessions.count) },
                { title: 'Last', cell: ({ lastAt }) => <Time at={lastAt} /> },
              ]}
            />
            {next && (
              <More>These are the latest {SESSIONS_SHOWN} rows. A compliance report counts them all.</More>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

function More({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="xs" c="dimmed">
      {children}
    </Text>
  );
}
