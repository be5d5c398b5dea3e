// Bare managed settings have no name, no labels and no hardening, so the editor puts them inside a policy.
import { editText, isJson, readPolicyText } from '@lockstep/editing';
import { stripComments } from 'jsonc-parser';
import { parseDocument } from 'yaml';
import { isBare } from './policy-text.js';

/** Keys of a policy that no settings file has. With one of these, it is a policy that lacks its `settings`. */
const POLICY_KEYS = ['name', 'extends', 'match', 'priority', 'hardening'];

/** The policy, with `pasted` as its settings. Null unless `pasted` is bare settings with one clear meaning. */
export function withPastedSettings(policy: { file: string; text: string }, pasted: string): string | null {
  const source = { file: 'pasted.yaml', text: pasted };
  const [settings, header] = [readPolicyText(source), readPolicyText(policy)];
  if (!settings || !header || isBare(header) || !isBare(settings)) return null;
  const keys = Object.keys(settings);
  if (keys.length === 0 || keys.some((key) => POLICY_KEYS.includes(key))) return null;
  // Reading keeps only the last of a repeated key. Left as it is, the text gets the server's error about it.
  const { errors } = parseDocument(isJson(source) ? stripComments(pasted) : pasted);
  if (errors.some(({ code }) => code === 'DUPLICATE_KEY')) return null;
  const text = editText(policy, { path: ['settings'], set: settings });
  if (text === null || 'hardening' in header || 'extends' in header) return text;
  return editText({ ...policy, text }, { path: ['hardening'], set: 'standard' });
}
