// A device that has lost its server can be told of a new proxy only through its enrolment settings.
import { agentRoutes, ApiError } from '@lockstep/protocol';
import { verifyKeyBundle } from '@lockstep/trust';
import type { Root } from '../../host/root.js';
import { identityIfIntact, writeIdentity } from '../../state/identity.js';
import { withStateLock } from '../../state/lock.js';
import { CALL_TIMEOUT_MS, clientFor } from '../../state/server.js';
import { findSettings } from './sources.js';

/**
 * Stores the settings' proxy, or their lack of one, if the device's own server answers that way. Nothing else is taken
 * from them. Returns their source if it did.
 */
export async function followProxy(root: Root, signal?: AbortSignal): Promise<string | null> {
  const [identity, found] = [identityIfIntact(root), findSettings(root)];
  if (!identity || found.state !== 'read' || found.settings.proxy === identity.proxy) return null;
  const { proxy } = found.settings;
  try {
    const options = { timeoutMs: CALL_TIMEOUT_MS, signal };
    const keys = await clientFor({ ...identity, proxy }).call(agentRoutes.keys, {}, options);
    if (!(await verifyKeyBundle(keys, identity.root)).ok) return null;
  } catch (error) {
    if (error instanceof ApiError) return null;
    throw error;
  }
  return withStateLock(root, () => {
    const current = identityIfIntact(root);
    if (current?.device !== identity.device) return null;
    writeIdentity(root, { ...current, proxy });
    return found.source;
  });
}
