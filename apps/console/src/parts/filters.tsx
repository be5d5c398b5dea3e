// The filters that several lists share.
import type { Labels } from '@lockstep/model';
import { labelPairs, labelsOfPairs, policyRoutes } from '@lockstep/protocol';
import { Box, Button, NativeSelect, TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search, X } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { useUrlState } from './address.js';
import { SelectorCheck } from './label-check.js';
import { LabelInput } from './label-input.js';

/** A filter that is in force. Pressing it takes it off. */
export function FilterChip({ label, onRemove }: { label: string; onRemove: () => void }): ReactNode {
  return (
    <Button
      variant="light"
      size="compact-sm"
      radius="xl"
      fw={500}
      fz="xs"
      maw="100%"
      rightSection={<X size={13} />}
      aria-label={`Remove the filter ${label}`}
      onClick={onRemove}
    >
      {label}
    </Button>
  );
}

/** The `q` of a list's address. */
export function SearchFilter({ label, placeholder }: { label: string; placeholder: string }): ReactNode {
  const [params, set] = useUrlState();
  const q = params.get('q') ?? '';
  const [text, setText] = useState(q);
  const sent = useRef(q);
  const search = useDebouncedCallback((value: string) => {
    sent.current = value;
    set({ q: value }, { replace: true });
  }, 250);
  useEffect(() => {
    // The address changed by other means, such as the Back button. Its own echo would undo what was typed since.
    if (q !== sent.current) setText(q);
    sent.current = q;
  }, [q]);
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={placeholder}
      leftSection={<Search size={15} />}
      flex="1 1 15rem"
      maxLength={255}
      value={text}
      onChange={(event) => {
        setText(event.currentTarget.value);
        search(event.currentTarget.value);
      }}
    />
  );
}

export function PolicyFilter(): ReactNode {
  const [params, set] = useUrlState();
  const chosen = params.get('policy') ?? '';
  const published = useRead(policyRoutes.list, {}).data?.map(({ name }) => name) ?? [];
  // Devices go on reporting a policy that was deleted.
  const names = [...new Set([...published, chosen])].filter(Boolean);
  return (
    <NativeSelect
      aria-label="Policy"
      w={140}
      data={[{ value: '', label: 'Any policy' }, ...names]}
      value={chosen}
      onChange={(event) => set({ policy: event.currentTarget.value })}
    />
  );
}

/** Adds labels to the `label` of a list's address. */
export function LabelFilter(): ReactNode {
  const [params, set] = useUrlState();
  const [labels, setLabels] = useState<Labels>({});
  return (
    <Box
      component="form"
      w={190}
      onSubmit={(event) => {
        event.preventDefault();
        // A device has one value for each key, so a second value replaces the first.
        set({ label: labelPairs({ ...labelsOfPairs(params.getAll('label')), ...labels }) });
        setLabels({});
      }}
    >
      <LabelInput
        of="filter"
        aria-label="Labels, as key=value. Enter adds them"
        placeholder="Labels: key=value"
        value={labels}
        onChange={setLabels}
      />
    </Box>
  );
}

/** The near misses of the labels in a list's address, which would otherwise pass for "nothing found". */
export function LabelFilterSlips(): ReactNode {
  const [params, set] = useUrlState();
  const labels = labelsOfPairs(params.getAll('label'));
  return <SelectorCheck labels={labels} slipsOnly onMend={(mended) => set({ label: labelPairs(mended) })} />;
}

/** A chip for each value of one parameter. */
export function Chips({ name, labelOf }: { name: string; labelOf: (value: string) => string }): ReactNode {
  const [params, set] = useUrlState();
  const values = [...new Set(params.getAll(name))];
  return values.map((value) => (
    <FilterChip
      key={value}
      label={labelOf(value)}
      onRemove={() => set({ [name]: values.filter((each) => each !== value) })}
    />
  ));
}

/** Shown while any of these filters is in force. */
export function ClearFilters({ names }: { names: readonly string[] }): ReactNode {
  const [params, set] = useUrlState();
  if (!names.some((name) => params.has(name))) return null;
  return (
    <Button
      variant="subtle"
      size="compact-xs"
      onClick={() => set(Object.fromEntries(names.map((name) => [name, null])))}
    >
      Clear all
    </Button>
  );
}
