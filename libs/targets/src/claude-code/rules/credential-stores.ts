import { CREDENTIAL_STORES } from '@lockstep/settings';
import type { Entry } from '../sources/entry.js';
import { BUILT_IN } from '../sources/source.js';

/** What `credentials.preset: "standard"`, the default, denies. */
export function credentialStores(): Entry[] {
  return CREDENTIAL_STORES.map((text) => ({
    origin: { scope: 'managed', file: BUILT_IN, key: 'sandbox.credentials.preset', value: 'standard' },
    value: text,
    meaning: { list: 'denyRead', text, hold: 'plain' },
  }));
}
