import type { PolicyContent } from '@lockstep/model';
import { CommandError } from '@lockstep/terminal';
import type { Root } from '../host/root.js';
import { notEnrolled } from '../state/identity.js';
import { loadPublicTrust } from '../state/stored-trust.js';

/** The policy that a request is judged by. */
export async function policyToAsk(root: Root): Promise<PolicyContent> {
  const loaded = await loadPublicTrust(root);
  if (loaded.state === 'not-enrolled') throw notEnrolled();
  if (loaded.state === 'refused') throw new CommandError('state-tampered', loaded.message);
  if (loaded.trust.grant) return loaded.trust.grant.revision.content;
  throw new CommandError('no-policy', 'No policy is assigned to this machine, so there is nothing to open.');
}
