import type { DraftCheck } from '@lockstep/protocol';
import type { JsonObject } from '@lockstep/model';
import type { Edit } from '../text/edit-text.js';
import type { KeyPath } from '../text/policy-text.js';

/** What every part of the form is given. The text is the only state: the form reads it and edits it. */
export interface FormModel {
  policy: JsonObject;
  check: DraftCheck | undefined;
  /** Returns why the edits could not be made, if so. */
  edit: (...edits: Edit[]) => string | null;
}

/** A file with no `settings` key is a bare managed-settings.json. */
export const isBare = (policy: JsonObject): boolean => !Object.hasOwn(policy, 'settings');

export function errorAt({ check }: FormModel, path: KeyPath): string | undefined {
  const key = path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
  return check?.problems.find(
    ({ severity, path: at }) =>
      severity === 'error' && at.startsWith(key) && /^($|[.[])/.test(at.slice(key.length)),
  )?.message;
}
