import { valueAt, type KeyPath } from '@lockstep/editing';
import { PLATFORMS, type Json, type LockName } from '@lockstep/model';
import { Checkbox, Group, Switch, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../../parts/section.js';
import { StateBadge } from '../../parts/state-badge.js';
import { LOCK_LABELS } from '../../parts/states.js';
import { PLATFORM_LABELS } from '../../policies/changes/outcomes.js';
import { isBare, isOn, textsOf } from '../text/policy-text.js';
import { errorAt, LOCK_FIELDS, type FormModel, type ListSetting } from './fields.js';
import { ListField } from './list-field.js';

function settingOf(
  { policy, check }: FormModel,
  key: string,
): { path: KeyPath; own?: Json; inherited?: Json } {
  const path = [...(isBare(policy) ? [] : ['settings']), ...key.split('.')];
  const replaced = textsOf(policy.replace).some((each) => `${key}.`.startsWith(`${each}.`));
  return {
    path,
    own: valueAt(policy, path) ?? undefined,
    inherited: replaced ? undefined : valueAt(check?.parent?.settings, key.split('.')),
  };
}

/** One lock: its switch, how it would stand, and its lists. */
export function LockFields({ name, model }: { name: LockName; model: FormModel }): ReactNode {
  const { key, description, lists } = LOCK_FIELDS[name];
  const { path, own, inherited } = settingOf(model, key);
  const lock = model.check?.resolved?.locks[name];
  const fromParent = own === undefined && inherited !== undefined;
  return (
    <Section
      title={LOCK_LABELS[name]}
      actions={
        lock && <StateBadge state={lock.state} label={lock.state === 'held' ? 'Would hold' : undefined} />
      }
    >
      <Switch
        aria-label={`${LOCK_LABELS[name]} lock`}
        label={description}
        description={fromParent && `From ${model.check?.parent?.name}`}
        error={errorAt(model, path)}
        checked={isOn(own ?? inherited)}
        onChange={(event) => model.edit({ path, set: event.target.checked })}
      />
      {lock?.basis === 'observed' && (
        <Text size="xs" c="dimmed">{`Observed: the scan reports any use of ${lock.open.join(', ')}.`}</Text>
      )}
      {name === 'domains' && !isBare(model.policy) && <Learn model={model} />}
      {name === 'sandbox' && <Platforms model={model} />}
      {lists.map((list) => (
        <SettingList key={list.key} list={list} model={model} />
      ))}
    </Section>
  );
}

function Learn({ model }: { model: FormModel }): ReactNode {
  const own = model.policy.learn ?? undefined;
  const parent = model.check?.parent;
  return (
    <Switch
      aria-label="Learn"
      label="Learn: let unlisted hosts through, and record them."
      description={`${own === undefined && parent?.learn ? `From ${parent.name}. ` : ''}The lock is off meanwhile. Denied hosts stay blocked.`}
      error={errorAt(model, ['learn'])}
      checked={isOn(own ?? parent?.learn)}
      onChange={(event) => model.edit({ path: ['learn'], set: event.target.checked })}
    />
  );
}

function Platforms({ model }: { model: FormModel }): ReactNode {
  const { path, own, inherited } = settingOf(model, 'sandbox.enabledPlatforms');
  const listed = textsOf(own ?? inherited ?? [...PLATFORMS]);
  const toggle = (platform: string): unknown => {
    const index = listed.indexOf(platform);
    if (own) return model.edit(index < 0 ? { path, append: platform } : { path, removeAt: index });
    return model.edit({ path, set: index < 0 ? [...listed, platform] : listed.toSpliced(index, 1) });
  };
  return (
    <Checkbox.Group
      size="xs"
      label="Platforms"
      description="On any other, the sandbox is off. Windows has none."
      error={errorAt(model, path)}
      value={listed}
      onChange={(next) =>
        PLATFORMS.filter((each) => next.includes(each) !== listed.includes(each)).forEach(toggle)
      }
    >
      <Group gap="sm" mt={6}>
        {PLATFORMS.map((platform) => (
          <Checkbox
            key={platform}
            styles={{ label: { paddingInlineStart: 5 } }}
            size="xs"
            value={platform}
            label={PLATFORM_LABELS[platform]}
          />
        ))}
      </Group>
    </Checkbox.Group>
  );
}

function SettingList({
  list: { key, label, sample, hosts },
  model,
}: {
  list: ListSetting;
  model: FormModel;
}): ReactNode {
  const { path, own, inherited } = settingOf(model, key);
  return (
    <ListField
      label={label}
      sample={sample}
      separator={hosts && /[\s,]+/}
      entries={textsOf(own)}
      inherited={{ from: model.check?.parent?.name ?? '', entries: textsOf(inherited) }}
      error={errorAt(model, path)}
      onAdd={(entries) => model.edit(...entries.map((append) => ({ path, append })))}
      onRemove={(removeAt) => model.edit({ path, removeAt })}
    />
  );
}
