// The scanner's part for Codex: the device once, then each account with its own rights.
import { codexLocks, codexRules, renderCodex, type CodexDevice } from '@lockstep/targets';
import type { CodexStanding, JsonObject } from '@lockstep/model';
import type { Account } from '../../host/accounts.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import type { Device } from '../claude-code/device.js';
import { whyClosed, writableAmong } from '../../host/exposure.js';
import { under, type DiskFiles, type Files } from '../../host/files.js';
import { whyCodexStops } from './blockers.js';
import { accountCodexClients, systemCodexClients } from './clients.js';
import { isMarked, UNTRUSTED_FOLDERS } from './keep.js';
import { CodexSources } from './sources.js';

const MAX_CLIENTS = 20;

export interface CodexScanner {
  device: CodexStanding;
  account(files: DiskFiles, account: Account): CodexStanding;
}

export function codexScanner(
  root: Root,
  files: Files,
  settings: JsonObject,
  { platform, sandbox, gaps }: Pick<Device, 'platform' | 'sandbox' | 'gaps'>,
): CodexScanner {
  const sources = new CodexSources(files);
  const place = files.find(LAYOUT.codexFile);
  const hasModes = platform !== 'windows';
  const file = { path: LAYOUT.codexFile, state: stateOf(files, renderCodex({ settings }), sources) };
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
        ...theirs.configuration(home),
        outranking: [...(platform === 'macos' ? theirs.profile(name) : []), ...theirs.cloud(home)],
        gaps: theirs.gaps,
      };
      // A running Codex writes its logs there without end. A new profile is seen by the timed scan.
      own.watched.delete(under(own.find(under(home, '.codex')).path, '*'));
      return { locks: codexLocks(device, user), file, clients: clients.slice(0, MAX_CLIENTS) };
    },
  };
}

function stateOf(files: Files, expected: string, { gaps }: CodexSources): CodexStanding['file']['state'] {
  const found = files.read(LAYOUT.codexFile, 16);
  const { links, stats } = files.find(LAYOUT.codexFile);
  const isRedirected = UNTRUSTED_FOLDERS.some((folder) => files.find(folder).links.length > 0);
  if (isRedirected || links.length > 0 || (stats && !stats.isFile())) return 'foreign';
  if (found.state === 'absent') return 'missing';
  if (found.state === 'unreadable') {
    gaps.push({ file: LAYOUT.codexFile, reason: found.reason });
    return 'unknown';
  }
  if (found.bytes.toString() === expected) return 'installed';
  return isMarked(found.bytes) ? 'changed' : 'foreign';
}
