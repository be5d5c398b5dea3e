// A revision is one signed version of a policy. A lease names it by the digest of its content.
import {
  EXTENSIONS_FEATURE,
  LEARN_FEATURE,
  LOCAL_PORTS_FEATURE,
  optionalTargetsOf,
  policyContentSchema,
  type PolicyContent,
  type PolicyRef,
} from '@lockstep/model';
import * as z from 'zod';
import {
  accept,
  openDocument,
  refuse,
  signDocument,
  timeSchema,
  type Checked,
  type DocumentKind,
  type Verified,
} from './document.js';
import { listedKey, type KeySet } from './key-set.js';
import { canonicalJson, sha256Hex, type Signer } from './keys.js';
import { MAX_BYTES } from './limits.js';

const revisionSchema = z.object({
  revision: z.number().int().positive(),
  author: z.string(),
  createdAt: timeSchema,
  content: policyContentSchema,
});
export type Revision = z.infer<typeof revisionSchema>;

const REVISION: DocumentKind<Revision> = {
  name: 'revision',
  typ: 'lockstep-revision+jws',
  maxBytes: MAX_BYTES.revision,
  schema: revisionSchema,
};

/** Covers the content alone, so a rollback has the digest of the revision that it restores. */
export function digestOf(content: PolicyContent): string {
  return sha256Hex(canonicalJson(content));
}

export function signRevision(revision: Revision & { requires?: string[] }, signer: Signer): Promise<string> {
  const { content } = revision;
  // An agent that lacks one of these must refuse the revision, not install half of it.
  const requires = [
    ...(revision.requires ?? []),
    ...optionalTargetsOf(content),
    ...(content.extensions?.confine ? [EXTENSIONS_FEATURE] : []),
    ...(content.localPorts ? [LOCAL_PORTS_FEATURE] : []),
    ...(content.learn ? [LEARN_FEATURE] : []),
  ];
  return signDocument(REVISION, { ...revision, requires }, signer);
}

/** Accepts a key that has been revoked since: the lease authorises the revision, and the signature only shows its origin. */
export async function verifyRevision(
  jws: string,
  keySet: Verified<KeySet>,
  authorised: PolicyRef,
): Promise<Checked<Verified<Revision>>> {
  const opened = await openDocument(REVISION, jws, listedKey(keySet, REVISION.name, 'accept'));
  if (!opened.ok) return opened;
  // Stops an old or foreign revision from riding on a good lease. The raw content has every signed field.
  const digest = digestIfAny((opened.value.raw as Revision).content);
  if (digest === null)
    return refuse('malformed', 'The revision is nested too deeply, or holds a number that is out of range.');
  if (digest !== authorised.digest) {
    return refuse(
      'digest-mismatch',
      `The revision has the digest ${digest}; the lease is for ${authorised.digest}.`,
    );
  }
  return accept(opened.value.payload);
}

/** Null for content that parses but has no canonical form, such as `1e999` or very deep nesting. */
function digestIfAny(content: PolicyContent): string | null {
  try {
    return digestOf(content);
  } catch {
    return null;
  }
}
