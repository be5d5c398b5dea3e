// The denies that a device adds to its managed files, for the second mounts that show what its policy denies.
import type { Json, JsonObject } from '@lockstep/model';
import { DENY_READ, hasGlob, itemsAt, readRuleFor, RULES, SEALS, withList } from '@lockstep/settings';

/** A list that denies a path: to commands, for good, to the Read tool; to commands' writes, to the edit tools. */
export const DENY_FORMS = ['read', 'seal', 'read-tool', 'write', 'edit-tool'] as const;
export type DenyForm = (typeof DENY_FORMS)[number];

export interface AliasDeny {
  /** Absolute, as an entry of a sandbox list. */
  path: string;
  /** Those in which the policy denies the original. */
  forms: DenyForm[];
}

/** WSLg mounts each distribution's disk here a second time. */
export const WSLG_VIEW = '/mnt/wslg/distro';

/** For a second view of `/`, which nothing may reopen. */
export function wholeView(path: string): AliasDeny {
  return { path, forms: ['read', 'seal', 'read-tool'] };
}

const ruleFor = (path: string): string => readRuleFor(hasGlob(path) ? path : `${path}/**`);

const ENTRIES: Record<DenyForm, [key: string, item: (path: string) => Json]> = {
  read: [DENY_READ, (path) => path],
  seal: [SEALS, (path) => ({ mode: 'deny', path })],
  'read-tool': [RULES, ruleFor],
  write: ['sandbox.filesystem.denyWrite', (path) => path],
  'edit-tool': [RULES, (path) => ruleFor(path).replace(/^Read/, 'Edit')],
};

/** It only ever adds to lists that deny. */
export function withAliasDenies(settings: JsonObject, aliases: readonly AliasDeny[]): JsonObject {
  return DENY_FORMS.reduce((result, form) => {
    const [key, itemOf] = ENTRIES[form];
    const paths = new Set(aliases.filter(({ forms }) => forms.includes(form)).map(({ path }) => path));
    const items = [...paths].sort().map(itemOf);
    return items.length > 0 ? withList(result, key.split('.'), [...itemsAt(result, key), ...items]) : result;
  }, settings);
}

/** Codex searches for a pattern's matches as it starts, and stops at a folder that it cannot list, such as another's home. */
export function withoutPatterns(aliases: readonly AliasDeny[]): AliasDeny[] {
  return aliases.filter(({ path }) => !hasGlob(path));
}
