// The scanner's part for Codex: the device once, then each account with its own rights.
import { codexLocks, codexRules, renderCodex, type CodexDevice } from '@lockstep/targets';
import { whyClosed, writableAmong } from '../../host/exposure.js';
import { under } from '../../host/files.js';
import { ClaimedFile } from '../claimed-file.js';
import type { TargetScanner, ScanContext } from '../target.js';
import { whyCodexStops } from './blockers.js';
import { accountCodexClients, systemCodexClients } from './clients.js';
import { CodexSources } from './sources.js';

const MAX_CLIENTS = 20;

export function codexScanner(
  requirements: ClaimedFile,
  { root, files, settings, platform, sandbox, gaps }: ScanContext,
): TargetScanner {
  const sources = new CodexSources(files);
  const place = files.find(requirements.path);
  const hasModes = platform !== 'windows';
  const file = requirements.inspect(files, renderCodex({ settings }), sources.gaps);
  const outranking = platform === 'macos' ? sources.profile() : [];
  const device: CodexDevice = {
    platform,
    settings,
    file,
    closed: hasModes ? whyClosed(place) : undefined,
    writable: hasModes ? writableAmong([place], (uid) => root.standsForRoot(uid)) : [],
    sandbox,
    outranking,
    clients: systemCodexClients(files),
    gaps: [...gaps, ...sources.gaps],
  };
  const { denyRead } = codexRules(settings);
  const mounts = platform === 'linux' || platform === 'wsl';
  return {
    device: { locks: codexLocks(device), file, clients: device.clients },
    account(own, { name, home }) {
      const theirs = new CodexSources(own);
      const clients = accountCodexClients(own, home).map((client) => ({ ...client, user: name }));
      // Editors' copies are not found, but they make this folder.
      const usesCodex = clients.length + device.clients.length > 0 || own.find(under(home, '.codex')).stats;
      const user = {
        home,
        stopped: mounts && usesCodex ? whyCodexStops(own, home, denyRead) : undefined,
        clients,
        realPath: (path: string): string => own.find(path).path,
        ...theirs.configuration(requirements.folder, home),
        outranking: [...(platform === 'macos' ? theirs.profile(name) : []), ...theirs.cloud(home)],
        gaps: theirs.gaps,
      };
      // A running Codex writes its logs there without end. A new profile is seen by the timed scan.
      own.watched.delete(under(own.find(under(home, '.codex')).path, '*'));
      return { locks: codexLocks(device, user), file, clients: clients.slice(0, MAX_CLIENTS) };
    },
  };
}
