// The filters of the device list. Its address has the parameters of `GET /v1/devices`.
import { LOCK_NAMES, LOCK_STATES, VERDICTS, type LockName } from '@lockstep/model';
import { findingRoutes, type deviceRoutes, type RequestOf } from '@lockstep/protocol';
import { Chip, Group, NativeSelect, Select, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { entryText } from '../findings/finding-parts.js';
import {
  Chips,
  ClearFilters,
  FilterChip,
  LabelFilter,
  LabelFilterSlips,
  PolicyFilter,
  SearchFilter,
} from '../parts/filters.js';
import { LOCK_LABELS, lookOf } from '../parts/states.js';
import { visible } from '../parts/text.js';
import { useUrlState } from '../parts/address.js';

const PAGE_SIZE = 50;
export const DEFAULT_SORT = 'hostname';

/** These say what counts as having the `finding`, and go with it. */
const OF_FINDING = ['finding', 'findingEffect', 'findingLock', 'findingOutcome', 'findingUser'] as const;
const SINGLE = [
  'q',
  'name',
  'policy',
  'retired',
  'revoked',
  'behind',
  'cloned',
  'pool',
  'enrolledFrom',
  'enrolledTo',
  ...OF_FINDING,
] as const;
const REPEATED = ['verdict', 'lock', 'label'] as const;
export const FILTERS = [...SINGLE, ...REPEATED];

type Query = RequestOf<typeof deviceRoutes.list>['query'];

/** Values go as they are written: the server checks them, and names the one that is wrong. */
export function deviceQueryOf(params: URLSearchParams): Query {
  const given = [
    ...[...SINGLE, 'sort', 'cursor', 'limit'].map((name) => [name, params.get(name) || undefined] as const),
    ...REPEATED.map((name) => [name, params.has(name) ? params.getAll(name) : undefined] as const),
  ].filter(([, value]) => value !== undefined);
  const retired = retirementOf(params);
  return {
    limit: PAGE_SIZE,
    sort: DEFAULT_SORT,
    total: 'true',
    ...(Object.fromEntries(given) as Query),
    retired: retired === 'any' ? undefined : retired,
  };
}

/** As on the overview, retired devices are left out unless they are asked for. A pool's devices all retire. */
export function retirementOf(params: URLSearchParams): string {
  return params.get('retired') || (params.has('pool') ? 'any' : 'false');
}

/** "Sandbox: held, enforced" for `sandbox=held:enforced`. */
export function lockFilterLabel(filter: string): string {
  const [name = '', state = 'neither held nor off'] = filter.split('=');
  return `${Object.hasOwn(LOCK_LABELS, name) ? LOCK_LABELS[name as LockName] : name}: ${state.replace(':', ', ')}`;
}

const LOCK_CHOICES = LOCK_NAMES.map((name) => ({
  group: LOCK_LABELS[name],
  items: [name, ...['held:enforced', 'held:observed', ...LOCK_STATES].map((state) => `${name}=${state}`)].map(
    (value) => ({
      value,
      label: lockFilterLabel(value),
    }),
  ),
}));

const SERVICE_CHOICES = [
  { value: 'false', label: 'Not retired' },
  { value: 'true', label: 'Retired' },
  { value: 'any', label: 'Retired or not' },
];

export function DeviceFilters(): ReactNode {
  const [params, set] = useUrlState();
  return (
    <Stack gap="xs" role="search" aria-label="Devices">
      <Group gap="xs" align="flex-start">
        <SearchFilter
          label="Search by hostname, owner, serial number or ID"
          placeholder="Hostname, owner, serial or ID"
        />
        {/* A native one would add a filter at each press of an arrow key. */}
        <Select
          aria-label="Add a filter by lock"
          placeholder="Lock"
          w={110}
          comboboxProps={{ width: 290, position: 'bottom-start' }}
          maxDropdownHeight={340}
          data={LOCK_CHOICES}
          value={null}
          onChange={(lock) => lock && set({ lock: [...new Set([...params.getAll('lock'), lock])] })}
        />
        <PolicyFilter />
        <LabelFilter />
      </Group>
      <Group gap={6}>
        <NativeSelect
          aria-label="Retirement"
          size="xs"
          mr={4}
          data={SERVICE_CHOICES}
          value={retirementOf(params)}
          onChange={(event) => set({ retired: event.currentTarget.value })}
        />
        <Chip.Group multiple value={params.getAll('verdict')} onChange={(verdict) => set({ verdict })}>
          {VERDICTS.filter((verdict) => verdict !== 'unmanaged').map((verdict) => (
            <Chip key={verdict} value={verdict} size="xs" variant="outline">
              {lookOf(verdict).label}
            </Chip>
          ))}
        </Chip.Group>
        <Chip
          size="xs"
          variant="outline"
          checked={params.get('behind') === 'true'}
          onChange={(checked) => set({ behind: checked ? 'true' : null })}
        >
          Behind on a stricter policy
        </Chip>
        {params.get('behind') === 'false' && <Chips name="behind" labelOf={() => 'Not behind'} />}
        <Chips name="lock" labelOf={lockFilterLabel} />
        <Chips name="label" labelOf={(label) => label} />
        <Chips name="name" labelOf={(name) => `Name: ${name}`} />
        <Chips name="revoked" labelOf={(value) => (value === 'false' ? 'Not revoked' : 'Revoked')} />
        <Chips name="cloned" labelOf={(value) => (value === 'false' ? 'Not cloned' : 'Cloned')} />
        <Chips name="pool" labelOf={(id) => `Pool ${id.slice(0, 8)}, with verdicts at their one sync`} />
        <Chips name="enrolledFrom" labelOf={(at) => `Enrolled from ${minuteOf(at)}`} />
        <Chips name="enrolledTo" labelOf={(at) => `Enrolled before ${minuteOf(at)}`} />
        {OF_FINDING.some((name) => params.has(name)) && <FindingChip />}
        <ClearFilters names={FILTERS} />
      </Group>
      <LabelFilterSlips />
    </Stack>
  );
}

function minuteOf(at: string): string {
  return at.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC');
}

function FindingChip(): ReactNode {
  const [params, set] = useUrlState();
  const [id, ...terms] = OF_FINDING.map((name) => params.get(name) ?? undefined);
  const [override] =
    useRead(findingRoutes.overrides, { query: { id } }, { enabled: Boolean(id) }).data?.items ?? [];
  const only = [...new Set(terms.filter(Boolean))].join(', ');
  return (
    <FilterChip
      label={`Finding: ${override ? entryText(override) : (id ?? 'any')}${only && ` (${visible(only)})`}`}
      onRemove={() => set(Object.fromEntries(OF_FINDING.map((name) => [name, null])))}
    />
  );
}
