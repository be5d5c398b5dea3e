import type { Entry } from '../sources/entry.js';
import { BUILT_IN } from '../sources/source.js';

const STORES = [
  '~/.ssh',
  '~/.aws',
  '~/.config/gcloud',
  '~/.azure',
  '~/.okta',
  '~/.vault-token',
  '~/.terraform.d/credentials.tfrc.json',
  '~/.terraformrc',
  '~/.gnupg',
  '~/.claude/.credentials.json',
];

/** What `credentials.preset: "standard"`, the default, denies. */
export function credentialStores(): Entry[] {
  return STORES.map((text) => ({
    origin: { scope: 'managed', file: BUILT_IN, key: 'sandbox.credentials.preset', value: 'standard' },
    value: text,
    meaning: { list: 'denyRead', text, hold: 'plain' },
  }));
}
