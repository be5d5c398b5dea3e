import { findingRoutes } from '@lockstep/protocol';
import { LOCK_NAMES, LOCK_STATES, VERDICTS } from '@lockstep/model';
import { Button, Chip, Group, NativeSelect, Select, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { entryText } from '../findings/finding-parts.js';
import { LOCK_LABELS, lookOf } from '../parts/states.js';
import { SearchFilter } from '../parts/search-filter.js';
import { useUrlState } from '../parts/url-state.js';
import { FILTERS, lockFilterLabel } from './device-query.js';
import { Chips, LabelFilter, PolicyFilter } from '../parts/fleet-filters.js';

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
  { value: '', label: 'Retired or not' },
  { value: 'false', label: 'Not retired' },
  { value: 'true', label: 'Retired' },
];

export function DeviceFilters(): ReactNode {
  const [params, set] = useUrlState();
  const findings = useRead(findingRoutes.commonest, { query: {} }, { enabled: params.has('finding') });
  const findingLabel = (id: string): string => {
    const finding = findings.data?.items.find((each) => each.id === id);
    return `Override: ${finding ? `${entryText(finding)} (${finding.effect})` : id}`;
  };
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
          value={params.get('retired') ?? ''}
          onChange={(event) => set({ retired: event.currentTarget.value })}
        />
        <Chip.Group multiple value={params.getAll('verdict')} onChange={(verdict) => set({ verdict })}>
          {VERDICTS.filter((verdict) => verdict !== 'unmanaged').map((verdict) => (
            <Chip key={verdict} value={verdict} size="xs" variant="outline">
              {lookOf(verdict).label}
            </Chip>
          ))}
        </Chip.Group>
        <Chips name="lock" labelOf={lockFilterLabel} />
        <Chips name="label" labelOf={(label) => label} />
        <Chips name="name" labelOf={(name) => `Name: ${name}`} />
        <Chips name="revoked" labelOf={(value) => (value === 'false' ? 'Not revoked' : 'Revoked')} />
        <Chips name="cloned" labelOf={(value) => (value === 'false' ? 'Not cloned' : 'Cloned')} />
        <Chips name="pool" labelOf={(id) => `Pool ${id.slice(0, 8)}, with verdicts at their one sync`} />
        <Chips name="finding" labelOf={findingLabel} />
        {FILTERS.some((name) => params.has(name)) && (
          <Button
            variant="subtle"
            size="compact-xs"
            onClick={() => set(Object.fromEntries(FILTERS.map((name) => [name, null])))}
          >
            Clear all
          </Button>
        )}
      </Group>
    </Stack>
  );
}
