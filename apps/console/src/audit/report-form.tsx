import { Button, Group, SegmentedControl, Stack, TagsInput, TextInput } from '@mantine/core';
import { useState, type ReactNode, type SyntheticEvent } from 'react';
import { Section } from '../parts/section.js';
import { useUrlState } from '../parts/address.js';
import { DayRange, formTexts, useFieldsKey } from './form-fields.js';
import { choiceFrom, dayOf, type ReportChoice } from './period.js';

function presets(): [name: string, from: string, to: string][] {
  const endOfLastMonth = dayOf(new Date().getUTCDate());
  return [
    ['Last 7 days', dayOf(6), dayOf(0)],
    ['Last 30 days', dayOf(29), dayOf(0)],
    ['Last month', `${endOfLastMonth.slice(0, 8)}01`, endOfLastMonth],
  ];
}

/** `again` is called when the same report is asked for once more. */
export function ReportForm({ choice, again }: { choice: ReportChoice; again: () => void }): ReactNode {
  const [, set] = useUrlState();
  const [key, announce] = useFieldsKey([choice]);
  const choose = (asked: Partial<ReportChoice>): void => {
    const chosen = choiceFrom(asked);
    if (JSON.stringify(chosen) === JSON.stringify(choice)) again();
    announce([chosen]);
    set({ at: null, ...asked });
  };
  const buttons = presets().map(([name, from, to]) => (
    <Button key={name} variant="subtle" size="compact-sm" onClick={() => set({ at: null, from, to })}>
      {name}
    </Button>
  ));
  return (
    <Section title="Choose a report" actions={buttons}>
      <Fields key={key} choice={choice} choose={choose} />
    </Section>
  );
}

function Fields({
  choice,
  choose,
}: {
  choice: ReportChoice;
  choose: (asked: Partial<ReportChoice>) => void;
}): ReactNode {
  const [kind, setKind] = useState(choice.at ? 'moment' : 'period');
  const [label, setLabel] = useState(choice.label);
  const malformed = label.find((each) => !/^[^=]+=./.test(each));
  const submit = (event: SyntheticEvent<HTMLFormElement>): void => {
    const { at, from, to } = formTexts(event);
    if (malformed === undefined) choose({ at, from, to, label });
  };
  return (
    <form onSubmit={submit}>
      <Stack gap="xs">
        <SegmentedControl
          aria-label="What it covers"
          size="xs"
          value={kind}
          onChange={setKind}
          data={[
            { value: 'period', label: 'A period' },
            { value: 'moment', label: 'One moment' },
          ]}
          w="fit-content"
        />
        <Group gap="xs" align="flex-start">
          {kind === 'period' ? (
            <DayRange from={choice.from} to={choice.to} required />
          ) : (
            <TextInput
              type="datetime-local"
              name="at"
              label="Moment (UTC)"
              defaultValue={choice.at ?? new Date().toISOString().slice(0, 16)}
              required
              withAsterisk={false}
            />
          )}
          <TagsInput
            label="Only devices with these labels"
            placeholder="team=web"
            splitChars={[]}
            value={label}
            onChange={setLabel}
            error={malformed !== undefined && `Write “${malformed}” as key=value.`}
            flex="1 1 12rem"
          />
          <Button type="submit" mt={25}>
            Show
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
