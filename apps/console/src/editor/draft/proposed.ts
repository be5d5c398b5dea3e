import { editText, readPolicyText, valueAt } from '@lockstep/editing';
import type { Proposal } from '../../parts/proposal.js';
import { isBare, textOf, textsOf } from '../text/policy-text.js';

/**
 * The text with a proposed edit in it: the same text if it has the edit already. Null if it is ill-formed, or is written so
 * that only a person should make the edit.
 */
export function withProposed(draft: { file: string; text: string }, edit: Proposal['edit']): string | null {
  const policy = readPolicyText(draft);
  // Bare settings have no place for a policy's own keys.
  if (!policy || (isBare(policy) && edit.path[0] !== 'settings')) return null;
  const path = edit.path.slice(isBare(policy) ? 1 : 0);
  const present = valueAt(policy, path);
  const has = 'set' in edit ? present === edit.set : textsOf(present).includes(textOf(edit.append));
  return has ? draft.text : editText(draft, { ...edit, path });
}
