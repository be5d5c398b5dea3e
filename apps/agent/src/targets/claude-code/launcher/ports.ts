// What the launcher relays: local ports, and unlisted hosts while the policy learns. It reads these files before each
// command, so a running client gets a change with its next one. They open nothing: each proxy goes by the policy.
import { join } from 'node:path';
import { valueAt, type JsonObject } from '@lockstep/model';
import { LEARN_FILE, learnFile, PORTS_FILE, portsFile } from '@lockstep/runtime';
import { ALLOWED_DOMAINS, itemsAt, parseDomainPattern, relayedPorts } from '@lockstep/settings';
import { LAYOUT } from '../../../host/layout.js';
import type { Installer } from '../../target.js';

export const LAUNCHER_PORTS = join(LAYOUT.launcherFolder, PORTS_FILE);
export const LAUNCHER_LEARN = join(LAYOUT.launcherFolder, LEARN_FILE);

export function keepRelays(installer: Installer, settings: JsonObject, learns: boolean): void {
  const allowed = itemsAt(settings, ALLOWED_DOMAINS);
  const named = valueAt(settings, ['sandbox', 'socatPath']);
  const socat = typeof named === 'string' ? named : 'socat';
  const keep = (path: string, content: string): void =>
    installer.attempt(path, () => installer.keepFile(path, content));
  keep(LAUNCHER_PORTS, portsFile({ ports: relayedPorts(allowed), socat }));
  const listed =
    learns && allowed.flatMap((entry) => (typeof entry === 'string' && parseDomainPattern(entry)) || []);
  keep(LAUNCHER_LEARN, listed ? learnFile({ listed, socat }) : '');
}
