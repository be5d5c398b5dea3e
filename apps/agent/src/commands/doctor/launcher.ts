import type { Root } from '../../host/root.js';
import { policyOf } from '../../scan/scan.js';
import type { PublicTrust } from '../../state/stored-trust.js';
import { failed, ok, type Check } from './check.js';

/** There is no check where the policy asks for no launcher. */
export function checkLauncher(root: Root, loaded: PublicTrust): Check[] {
  const launcher = loaded.state === 'verified' ? policyOf(root, loaded.trust)?.launcher : undefined;
  if (!launcher) return [];
  if (!('failure' in launcher)) return [ok('launcher', 'It is as the agent wrote it, and passed its trial.')];
  const fix = `${launcher.changed ? 'Run' : 'Mend that, then run'}: sudo lockstep-agent sync`;
  return [failed('launcher', `Nothing confines hooks and MCP servers: ${launcher.failure}.`, fix)];
}
