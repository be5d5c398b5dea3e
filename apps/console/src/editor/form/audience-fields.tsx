import { HARDENING_LEVELS, isJsonObject } from '@lockstep/model';
import { NativeSelect, NumberInput, SimpleGrid, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../../parts/section.js';
import { textOf } from '../text/policy-text.js';
import { errorAt, type FormModel } from './fields.js';
import { ListField } from './list-field.js';

interface AudienceFieldsProps {
  model: FormModel;
  isNew: boolean;
  /** The policies that it could extend. */
  parents: string[];
}

/** What the policy is called, what it builds on, and which devices get it. */
export function AudienceFields({ model, isNew, parents }: AudienceFieldsProps): ReactNode {
  const { policy, check, edit } = model;
  const labels = Object.entries(isJsonObject(policy.match) ? policy.match : {});
  const field = (key: string): { size: 'xs'; value: string; error?: string } => ({
    size: 'xs',
    value: textOf(policy[key]),
    error: errorAt(model, [key]),
  });
  const choice = (
    key: string,
    unset: string,
    values: readonly string[],
  ): Parameters<typeof NativeSelect>[0] => ({
    ...field(key),
    data: [{ value: '', label: unset }, ...new Set([...values, textOf(policy[key])].filter(Boolean))],
    onChange: (event) => edit({ path: [key], set: event.target.value || undefined }),
  });
  const addLabels = (entries: string[]): string | null => {
    const pairs = entries.map((entry) => /^([^=\s]+)\s*=\s*(.+)$/.exec(entry) ?? []);
    if (pairs.some((pair) => pair.length === 0)) return 'Write a label as key=value.';
    return edit(...pairs.map(([, key = '', value]) => ({ path: ['match', key], set: value })));
  };
  return (
    <Section title="Who gets it">
      {isNew && (
        <TextInput
          label="Name"
          {...field('name')}
          onChange={(event) => edit({ path: ['name'], set: event.target.value })}
        />
      )}
      <ListField
        label="Device labels"
        description={
          labels.length > 0 ? 'A device must have them all.' : 'With none, it matches every device.'
        }
        sample="team=engineering"
        entries={labels.map(([key, value]) => `${key}=${textOf(value)}`)}
        error={errorAt(model, ['match'])}
        onAdd={addLabels}
        onRemove={(index) => edit({ path: ['match', labels[index]?.[0] ?? ''], set: undefined })}
      />
      <SimpleGrid cols={2} spacing="xs">
        <NativeSelect label="Extends" {...choice('extends', 'No policy', parents)} />
        <NumberInput
          label="Priority"
          placeholder="0; the highest wins"
          allowDecimal={false}
          hideControls
          {...field('priority')}
          onChange={(value) =>
            edit({
              path: ['priority'],
              set: value === '' ? undefined : typeof value === 'number' ? value : String(value),
            })
          }
        />
      </SimpleGrid>
      <NativeSelect
        label="Hardening"
        description="Adds the keys without which the locks do not hold."
        {...choice(
          'hardening',
          check?.parent ? `As its parent (${check.parent.hardening})` : 'Default (standard)',
          HARDENING_LEVELS,
        )}
      />
    </Section>
  );
}
