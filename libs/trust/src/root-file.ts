// A root key outside the server, and the proof that someone holds it.
import * as z from 'zod';
import {
  accept,
  counterSchema,
  embeddedKey,
  openDocument,
  refuse,
  signDocument,
  type Checked,
  type DocumentKind,
} from './document.js';
import { keyBundleSchema } from './key-set.js';
import { privateKeySchema, type Signer } from './keys.js';
import { MAX_BYTES } from './limits.js';

export const rootFileSchema = z.object({
  type: z.literal('lockstep-root-key'),
  format: z.literal(1),
  key: privateKeySchema,
  /** The links that lead to this key, for a server that was restored to a time before it. */
  rootChain: keyBundleSchema.shape.rootChain,
});
export type RootFile = z.infer<typeof rootFileSchema>;

const CUSTODY: DocumentKind<{ keySet: number }> = {
  name: 'proof of custody',
  typ: 'lockstep-root-custody+jws',
  maxBytes: MAX_BYTES.custody,
  schema: z.object({ keySet: counterSchema }),
  embedsKey: true,
};

export function signCustody(keySet: number, root: Signer): Promise<string> {
  return signDocument(CUSTODY, { keySet }, root);
}

export async function verifyCustody(jws: string, root: string, keySet: number): Promise<Checked<null>> {
  const opened = await openDocument(CUSTODY, jws, embeddedKey);
  if (!opened.ok) return opened;
  const { keyId, payload } = opened.value;
  if (keyId !== root) return refuse('root-mismatch', `The proof is by ${keyId}; the root key is ${root}.`);
  if (payload.keySet !== keySet) {
    return refuse('key-set-mismatch', `The proof is for key set ${payload.keySet}; the newest is ${keySet}.`);
  }
  return accept(null);
}
