import { duration, percent, SHARES, timeOf, type ReportSummary, type Totals } from '@lockstep/protocol';
import { LOCK_NAMES, LOCK_STATES, VERDICTS, type LockName } from '@lockstep/model';
import { Alert, Box, Group, Progress, Text } from '@mantine/core';
import { Laptop, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { count, visible } from '../parts/text.js';
import { DataTable, type Column } from '../parts/data-table.js';
import { Empty } from '../parts/loaded.js';
import { Facts } from '../parts/facts.js';
import { StateBadge } from '../parts/state-badge.js';
import { LOCK_LABELS, lookOf } from '../parts/states.js';
import { utcText } from './period.js';

const COLOURS = {
  held: 'teal',
  excepted: 'blue',
  lapsed: 'red',
  off: 'gray.6',
  exempt: 'violet',
  unobserved: 'yellow.4',
};

export function ReportFigures({ summary, labels }: { summary: ReportSummary; labels: string[] }): ReactNode {
  const { period, totals, notices, denominator, revisions, exceptions, twoPersonRuleOff: off } = summary;
  const moment = period.from === period.to;
  const verdicts = VERDICTS.filter((name) => totals.verdicts[name] > 0);
  const offMs = off.reduce((sum, { from, to }) => sum + Date.parse(to) - Date.parse(from), 0);
  const alwaysOff = off.some(({ from, to }) => from === period.from && to === period.to);
  return (
    <>
      <Box>
        {totals.devices > 0 && (
          <Text size="lg" fw={600}>
            {summary.headline}
          </Text>
        )}
        <Text c="dimmed">
          {labels.length > 0 ? `Only devices labelled ${visible(labels.join(', '))}` : 'The whole fleet'}
        </Text>
      </Box>
      {notices.map((notice) => (
        <Alert key={notice} color="yellow" icon={<TriangleAlert size={18} />}>
          {notice}
        </Alert>
      ))}
      {summary.pools.items.length > 0 && <Text c="dimmed">{poolsText(summary.pools.items)}</Text>}
      {totals.devices === 0 ? (
        <Empty icon={Laptop} title="No device to report on">
          None was enrolled at that time, or none had those labels then.
        </Empty>
      ) : (
        <>
          <DataTable
            label={moment ? 'Devices by the state of each lock' : 'Device time by the state of each lock'}
            rows={LOCK_NAMES}
            keyOf={(name) => name}
            columns={[
              { title: 'Lock', cell: (name) => LOCK_LABELS[name] },
              ...(moment ? stateColumns(totals) : timeColumns(totals)),
            ]}
          />
          <Text c="dimmed">
            {moment
              ? denominator
              : `Shares of ${duration(totals.denominatorMs)} of device time. ${denominator}`}
          </Text>
          <Facts
            facts={{
              Covers: moment ? utcText(period.from) : `${utcText(period.from)} until ${utcText(period.to)}`,
              Devices: devicesText(totals),
              [moment ? 'Verdicts' : 'Verdicts at the end']: verdicts.length > 0 && (
                <Group component="span" gap={6}>
                  {verdicts.map((name) => (
                    <StateBadge key={name} state={name} label={`${count(totals.verdicts[name])} ${name}`} />
                  ))}
                </Group>
              ),
              Lapses:
                totals.lapses > 0
                  ? `${count(totals.lapses)}, on ${count(totals.devicesWithLapses, 'device')}`
                  : 'None reported',
              'Never observed':
                totals.devicesNeverObserved > 0 && count(totals.devicesNeverObserved, 'device'),
              'Exceptions in force':
                exceptions > 0
                  ? `${count(exceptions, 'exception')}. A lock counts as held apart from a host or path that one opens. Time under a command exception is excepted, not held.`
                  : 'None',
              'Revisions in force': revisionsText(revisions) || 'None reported',
              'Two-person rule': off.length === 0 ? 'On' : alwaysOff ? 'Off' : `Off for ${duration(offMs)}`,
            }}
          />
          <SessionsBegun {...summary.sessions} />
        </>
      )}
    </>
  );
}

function SessionsBegun({ period, items }: ReportSummary['sessions']): ReactNode {
  const when = `from ${utcText(period.from)} until ${utcText(period.to)}`;
  if (items.length === 0) return <Text c="dimmed">No client session was reported {when}.</Text>;
  return (
    <>
      <Text c="dimmed">Client sessions {when}, as each user's own process reported them:</Text>
      <DataTable
        label="Client sessions"
        rows={items}
        keyOf={(_, index) => index}
        columns={[
          {
            title: 'Began under',
            cell: ({ policy }) =>
              policy ? `${policy.name} r${policy.revision}` : 'Revisions that this server did not make',
          },
          { title: 'Sessions', align: 'right', cell: ({ sessions }) => count(sessions) },
          { title: 'Devices', align: 'right', cell: ({ devices }) => count(devices) },
        ]}
      />
    </>
  );
}

function devicesText({ devices, retired, relabelled }: Totals): string {
  const gone = Object.entries({ retired, relabelled }).flatMap(([name, amount]) =>
    amount > 0 ? `${count(amount)} ${name}` : [],
  );
  return `${count(devices)}${gone.length > 0 ? `, of which ${gone.join(' and ')}` : ''}`;
}

function poolsText(pools: ReportSummary['pools']['items']): string {
  const devices = pools.reduce((sum, pool) => sum + pool.devices, 0);
  const compliant = pools.reduce((sum, pool) => sum + pool.verdicts.compliant, 0);
  return `Counted apart: ${count(devices, 'ephemeral device')} in ${count(pools.length, 'pool')}, ${count(compliant)} of them compliant at their one sync. The report lists each pool.`;
}

function revisionsText(revisions: ReportSummary['revisions']): string {
  const numbersOf = (policy: string): string =>
    revisions.flatMap(({ name, revision }) => (name === policy ? `r${revision}` : [])).join(', ');
  return [...new Set(revisions.map(({ name }) => name))]
    .map((name) => `${name} ${numbersOf(name)}`)
    .join('; ');
}

function stateColumns({ locks }: Totals): Column<LockName>[] {
  return LOCK_STATES.map((state) => ({
    title: lookOf(state).label,
    align: 'right',
    cell: (name) => count(locks[name].states[state]),
  }));
}

function timeColumns({ locks, denominatorMs }: Totals): Column<LockName>[] {
  const msOf = (name: LockName, share: (typeof SHARES)[number]): number => {
    const { time } = locks[name];
    return time ? timeOf(time, share) : 0;
  };
  const bar = (name: LockName): ReactNode => (
    <Progress.Root size="lg" aria-hidden>
      {SHARES.map((share) => (
        <Progress.Section
          key={share}
          withAria={false}
          color={COLOURS[share]}
          value={(100 * msOf(name, share)) / (denominatorMs || 1)}
        />
      ))}
    </Progress.Root>
  );
  return [
    { title: 'Chart', untitled: true, width: '28%', cell: bar },
    ...SHARES.map((share): Column<LockName> => ({
      title: lookOf(share).label,
      header: (
        <Group gap={5} justify="flex-end" wrap="nowrap">
          <Box w={8} h={8} bdrs={2} bg={COLOURS[share]} />
          {lookOf(share).label}
        </Group>
      ),
      align: 'right',
      cell: (name) => percent(msOf(name, share), denominatorMs),
    })),
  ];
}
