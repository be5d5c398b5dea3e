import { activityRoutes, type FleetActivity } from '@lockstep/protocol';
import { Anchor, Button, Group, Text } from '@mantine/core';
import { SearchX, ShieldCheck } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link, useSearchParams } from 'react-router';
import { useMay } from '../api/session.js';
import { useRead } from '../api/use-read.js';
import { DownloadButton } from '../audit/downloads.js';
import { useUrlState } from '../parts/address.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Pager, useCursor } from '../parts/pager.js';
import { Notice, Section } from '../parts/section.js';
import { count } from '../parts/text.js';
import { useLeaving } from '../parts/way-back.js';
import {
  ActivityFilters,
  activityQueryOf,
  daysOf,
  FILTERS,
  hostPath,
  periodText,
  type ActivityQuery,
} from './activity-filters.js';
import { CutShortNotice, Host, keyOf, Outcome } from './activity-parts.js';
import { ActivityTrend } from './activity-trend.js';
import { AllowButton } from './allow-button.js';
import { DismissButton, ReadOnlyNote } from './dismissal.js';

export function ActivityPage(): ReactNode {
  const [params] = useSearchParams();
  const filter = activityQueryOf(params);
  const query = { ...filter, cursor: useCursor(), limit: 50 };
  const list = useRead(activityRoutes.list, { query }, { keepPrevious: true, every: 10_000 });
  return (
    <Page
      title="Activity"
      lead="The hosts that coding agents were refused, and those that a learning policy let through but would block."
      actions={
        <DownloadButton route={activityRoutes.export} request={{ query: filter }} file="activity.jsonl">
          Export
        </DownloadButton>
      }
    >
      <ActivityFilters />
      <ActivityTrend query={filter} />
      <Section>
        <Loaded query={list} rows={8}>
          {({ items, next, cutShort, retentionDays }) => (
            <>
              <CutShortNotice cutShort={cutShort} />
              {daysOf(params) > retentionDays && (
                <Notice>
                  Activity is kept for {count(retentionDays, 'day')}, so the start of this period is gone.
                </Notice>
              )}
              {items.length > 0 && <ReadOnlyNote />}
              <Hosts key={params.toString()} items={items} filter={filter} />
              <Pager next={list.isPlaceholderData ? null : next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}

/** A row that was dismissed or brought back on this page, and where it stood. */
interface ChangedRow {
  row: FleetActivity;
  index: number;
}

function Hosts({ items, filter }: { items: FleetActivity[]; filter: ActivityQuery }): ReactNode {
  const [params] = useSearchParams();
  const leaving = useLeaving('Activity');
  const mayWrite = useMay()(activityRoutes.dismiss);
  // Such a row leaves the server's list. It keeps its place here, so that nothing moves and it can be undone.
  const [changed, setChanged] = useState<ChangedRow[]>([]);
  const rows = items.filter((row) => !changed.some((each) => each.row.target === row.target));
  for (const { row, index } of changed) rows.splice(index, 0, row);
  const change = (target: string, dismissed: boolean): void =>
    setChanged((before) =>
      [
        ...before.filter(({ row }) => row.target !== target),
        ...rows.flatMap((row, index) =>
          row.target === target ? [{ row: { ...row, dismissed }, index }] : [],
        ),
      ].toSorted((a, b) => a.index - b.index),
    );
  return (
    <DataTable
      label="Hosts"
      rows={rows}
      keyOf={keyOf}
      empty={<NoHosts filter={filter} />}
      columns={[
        {
          title: 'Host',
          cell: (row) => <Host row={row} to={hostPath(row.target, params)} from="Activity" />,
        },
        { title: 'Outcome', cell: (row) => <Outcome {...row} /> },
        {
          title: 'People',
          cell: ({ target, users, devices }) => (
            <>
              <Anchor component={Link} to={hostPath(target, params)} state={leaving} textWrap="nowrap">
                {count(users, 'person', 'people')}
              </Anchor>
              <Text size="xs" c="dimmed" textWrap="nowrap">
                on {count(devices, 'device')}
              </Text>
            </>
          ),
        },
        { title: 'Attempts', align: 'right', cell: (row) => count(row.count) },
        mayWrite && {
          title: 'Actions',
          untitled: true,
          cell: (row) => (
            <Group gap={6} justify="flex-end" wrap="nowrap" miw="max-content">
              <AllowButton
                from="Activity"
                target={row.target}
                filter={{ ...filter, kind: row.kind, outcome: row.outcome }}
                size="xs"
              />
              <DismissButton
                target={row.target}
                dismissed={row.dismissed}
                isUndo={row.dismissed && changed.some((each) => each.row === row)}
                size="xs"
                onChanged={(dismissed) => change(row.target, dismissed)}
              />
            </Group>
          ),
        },
      ]}
    />
  );
}

function NoHosts({ filter }: { filter: ActivityQuery }): ReactNode {
  const [params, set] = useUrlState();
  const query = { ...filter, dismissed: 'true', limit: 1 };
  const dismissed = useRead(activityRoutes.list, { query }, { enabled: filter.dismissed === 'false' });
  const days = daysOf(params);
  if (filter.dismissed === 'false' && dismissed.data?.items.length)
    return (
      <Empty icon={SearchX} title="Every host that matches is dismissed">
        <Anchor component="button" onClick={() => set({ dismissed: 'true' })}>
          Show the dismissed hosts
        </Anchor>
      </Empty>
    );
  if ([...FILTERS, 'cursor'].some((name) => params.has(name)))
    return (
      <Empty icon={SearchX} title="No host matches">
        Take a filter off, or choose a longer period, to see more.
      </Empty>
    );
  return (
    <Empty
      icon={ShieldCheck}
      title={`No device reported a blocked host in the ${periodText(days)}`}
      action={
        <Button component={Link} to="/policies" variant="default">
          See the policies
        </Button>
      }
    >
      A host appears here when a policy in force blocks it, on a device whose daemon is running. To see what
      people need before you block anything, turn on learning in a policy.
    </Empty>
  );
}
