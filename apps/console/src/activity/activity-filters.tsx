// The filters of both views of activity. Their addresses have the parameters of `GET /v1/activity`, with `days` for `since`.
import { ACTIVITY_OUTCOMES } from '@lockstep/model';
import { deviceRoutes, type activityRoutes, type RequestOf } from '@lockstep/protocol';
import { Chip, Group, NativeSelect, Select, Stack } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useState, type ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { useUrlState } from '../parts/address.js';
import {
  Chips,
  ClearFilters,
  LabelFilter,
  LabelFilterSlips,
  PolicyFilter,
  SearchFilter,
} from '../parts/filters.js';
import { lookOf } from '../parts/states.js';
import { count, visible } from '../parts/text.js';

export type ActivityQuery = RequestOf<typeof activityRoutes.trend>['query'];

export const DEFAULT_DAYS = 7;
const PERIODS = [1, DEFAULT_DAYS, 30, 90];
const MOST_DAYS = 366;
const DAY_MS = 86_400_000;

const SINGLE = ['q', 'outcome', 'kind', 'policy', 'device', 'onlyNew'] as const;
export const FILTERS = [...SINGLE, 'label', 'dismissed'];

/** The server keeps totals by UTC day, so this is a day's start, and a page asks the same question all day. */
export function daysAgo(days: number): string {
  return new Date((Math.floor(Date.now() / DAY_MS) - days) * DAY_MS).toISOString();
}

export function daysOf(params: URLSearchParams): number {
  const days = Number(params.get('days'));
  return Number.isInteger(days) && days >= 1 && days <= MOST_DAYS ? days : DEFAULT_DAYS;
}

export function periodText(days: number): string {
  return days === 1 ? 'last day' : `last ${count(days, 'day')}`;
}

/** Values go as they are written: the server checks them, and names the one that is wrong. */
export function activityQueryOf(params: URLSearchParams): ActivityQuery {
  const dismissed = params.get('dismissed') || 'false';
  return {
    ...Object.fromEntries(SINGLE.map((name) => [name, params.get(name) || undefined])),
    since: daysAgo(daysOf(params)),
    label: params.getAll('label'),
    dismissed: dismissed === 'any' ? undefined : dismissed,
  };
}

/** The page of one host, in the same period and part of the fleet as `params`. */
export function hostPath(target: string, params = new URLSearchParams()): string {
  const kept = [...params].filter(([name]) => ['days', 'policy', 'device', 'label'].includes(name));
  return `/activity/people?${new URLSearchParams([['target', target], ...kept])}`;
}

const OUTCOMES = [
  { value: '', label: 'Any outcome' },
  ...ACTIVITY_OUTCOMES.map((value) => ({ value, label: lookOf(value).label })),
];
const DISMISSALS = [
  { value: 'false', label: 'Not dismissed' },
  { value: 'true', label: 'Dismissed' },
  { value: 'any', label: 'Dismissed or not' },
];

/** `oneHost` leaves out the filters that choose among hosts. */
export function ActivityFilters({ oneHost }: { oneHost?: boolean }): ReactNode {
  const [params, set] = useUrlState();
  const days = daysOf(params);
  const periods = [...new Set([...PERIODS, days])].toSorted((a, b) => a - b);
  return (
    <Stack gap="xs" role="search" aria-label="Activity">
      <Group gap="xs" align="flex-start">
        {!oneHost && <SearchFilter label="Search by host" placeholder="Host or port" />}
        <PolicyFilter />
        <DeviceFilter />
        <LabelFilter />
      </Group>
      <Group gap={6}>
        <NativeSelect
          aria-label="Period"
          size="xs"
          data={periods.map((each) => ({ value: String(each), label: `The ${periodText(each)}` }))}
          value={days}
          onChange={(event) => set({ days: event.currentTarget.value })}
        />
        <NativeSelect
          aria-label="Outcome"
          size="xs"
          data={OUTCOMES}
          value={params.get('outcome') ?? ''}
          onChange={(event) => set({ outcome: event.currentTarget.value })}
        />
        {!oneHost && (
          <>
            <NativeSelect
              aria-label="Dismissal"
              size="xs"
              data={DISMISSALS}
              value={params.get('dismissed') || 'false'}
              onChange={(event) => set({ dismissed: event.currentTarget.value })}
            />
            <Chip
              size="xs"
              variant="outline"
              checked={params.get('onlyNew') === 'true'}
              onChange={(checked) => set({ onlyNew: checked ? 'true' : null })}
            >
              New in this period
            </Chip>
          </>
        )}
        <Chips name="kind" labelOf={(kind) => (kind === 'fetch' ? 'WebFetch' : 'Connections')} />
        <Chips name="label" labelOf={visible} />
        {params.has('device') && <DeviceChip id={params.get('device') ?? ''} />}
        <ClearFilters names={FILTERS} />
      </Group>
      <LabelFilterSlips />
    </Stack>
  );
}

/** Finds a device by what the device list searches. */
function DeviceFilter(): ReactNode {
  const [, set] = useUrlState();
  const [typed, setTyped] = useState('');
  const [q] = useDebouncedValue(typed.trim(), 250);
  const found = useRead(
    deviceRoutes.list,
    { query: { q, sort: 'hostname', limit: 8 } },
    { enabled: q !== '' },
  );
  const nothing = found.data ? 'No device matches' : q ? 'Searching' : 'Type a hostname or an owner';
  return (
    <Select
      aria-label="Device"
      placeholder="Device"
      w={150}
      comboboxProps={{ width: 290, position: 'bottom-start' }}
      searchable
      maxLength={255}
      searchValue={typed}
      onSearchChange={setTyped}
      filter={({ options }) => options}
      nothingFoundMessage={found.error?.message ?? nothing}
      data={(found.data?.items ?? []).map(({ id, hostname, owner }) => ({
        value: id,
        label: visible(`${hostname} (${owner ?? id.slice(0, 8)})`),
      }))}
      value={null}
      onChange={(device) => device && set({ device })}
    />
  );
}

function DeviceChip({ id }: { id: string }): ReactNode {
  const hostname = useRead(deviceRoutes.show, { params: { id } }, { enabled: id !== '' }).data?.hostname;
  return <Chips name="device" labelOf={() => `Device: ${visible(hostname ?? id.slice(0, 8))}`} />;
}
