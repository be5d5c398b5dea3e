import { editText, isJson, readPolicyText } from '@lockstep/editing';
import { ApiError, draftRoutes } from '@lockstep/protocol';
import { stringify } from 'yaml';
import { api } from '../api/api.js';
import { readPublished } from './draft/published.js';
import type { Draft } from './draft/use-draft.js';
import { isBare } from './text/policy-text.js';

const FOUR_LOCKS = `name: new-policy

settings:
  sandbox:
    enabled: true
    failIfUnavailable: true
    enabledPlatforms: [macos, linux, wsl]
    network:
      allowManagedDomainsOnly: true
      allowedDomains: []
    filesystem:
      allowManagedReadPathsOnly: true
      denyRead: []
`;

/** A copy of the published policy `from`, or else the ready policy of that name; or with none, the four locks. */
export async function startingText(from: string | null): Promise<Draft> {
  if (!from) return { file: 'new-policy.yaml', text: FOUR_LOCKS, base: null };
  const published = await readPublished(from);
  if (published) return { ...copyOf(published, `${from}-copy`), base: null };
  const ready = (await api.call(draftRoutes.ready, {})).find(({ name }) => name === from);
  if (!ready) throw new ApiError('not-found', `No published or ready policy is named "${from}".`);
  return { file: ready.file, text: ready.text, base: null };
}

export function learning(draft: Draft): Draft {
  return { ...draft, text: editText(draft, { path: ['learn'], set: true }) ?? draft.text };
}

function copyOf(source: { file: string; text: string }, name: string): { file: string; text: string } {
  const settings = readPolicyText(source);
  // Bare settings have nowhere to put a name, and are not hardened.
  if (settings && isBare(settings))
    return { file: `${name}.yaml`, text: stringify({ name, hardening: 'none', settings }) };
  const text = editText(source, { path: ['name'], set: name }) ?? source.text;
  return { file: `${name}.${isJson(source) ? 'json' : 'yaml'}`, text };
}
