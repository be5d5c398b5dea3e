// The filters that the lists of devices, overrides and extensions share.
import { policyRoutes } from '@lockstep/protocol';
import { NativeSelect, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { useUrlState } from './url-state.js';
import { FilterChip } from './filter-chip.js';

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

export function LabelFilter(): ReactNode {
  const [params, set] = useUrlState();
  const [text, setText] = useState('');
  const [wrong, setWrong] = useState(false);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const label = text.trim().replace(/\s*=\s*/, '=');
        if (!/^[^=]+=./.test(label)) return setWrong(true);
        set({ label: [...new Set([...params.getAll('label'), label])] });
        setText('');
      }}
    >
      <TextInput
        aria-label="Label, as key=value. Enter adds it"
        placeholder="Label: key=value"
        w={140}
        value={text}
        error={wrong && 'Write key=value'}
        onChange={(event) => {
          setText(event.currentTarget.value);
          setWrong(false);
        }}
      />
    </form>
  );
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
