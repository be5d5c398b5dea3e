// What the trail's filters and the report's form share.
import { TextInput } from '@mantine/core';
import { useState, type ReactNode, type SyntheticEvent } from 'react';
import { dayOf } from './period.js';

/** A form's fields `from` and `to`. The browser refuses a range that ends before it starts. */
export function DayRange(props: { from: string; to: string; required?: boolean }): ReactNode {
  const [from, setFrom] = useState(props.from);
  const shared = { type: 'date', w: 150, max: dayOf(0), required: props.required, withAsterisk: false };
  return (
    <>
      <TextInput
        {...shared}
        name="from"
        label="First day (UTC)"
        value={from}
        onChange={(event) => setFrom(event.target.value)}
      />
      <TextInput {...shared} name="to" label="Last day (UTC)" defaultValue={props.to} min={from} />
    </>
  );
}

/**
 * A `key` that resets a form's fields when the values in the address change. Values that the form announces as its
 * own leave the fields, and so the keyboard's focus, where they are.
 */
export function useFieldsKey(values: unknown[]): [key: number, announce: (own: unknown[]) => void] {
  const shown = JSON.stringify(values);
  const [state, setState] = useState({ shown, own: '', key: 0 });
  if (state.shown !== shown) setState({ shown, own: '', key: state.key + (state.own === shown ? 0 : 1) });
  return [state.key, (own) => setState({ ...state, own: JSON.stringify(own) })];
}

/** Takes over a form's submission, and gives its fields by name. */
export function formTexts(event: SyntheticEvent<HTMLFormElement>): Record<string, string> {
  event.preventDefault();
  const fields = [...new FormData(event.currentTarget)];
  return Object.fromEntries(
    fields.map(([name, value]) => [name, typeof value === 'string' ? value.trim() : '']),
  );
}
