// The scanner's part for Codex: the device once, then each account with its own rights.
import type { Client } from '@lockstep/model';
import {
  codexExplainer,
  codexLocks,
  codexRules,
  compareCodex,
  renderCodex,
  type CodexDevice,
  type CodexUser,
} from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { whyClosed, writableAmong } from '../../host/exposure.js';
import { under, type DiskFiles } from '../../host/files.js';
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
    sandbox: 'helperOnly' in sandbox ? { state: 'available' } : sandbox,
    outranking,
    clients: systemCodexClients(files),
    gaps: [...gaps, ...sources.gaps],
  };
  const { denyRead } = codexRules(settings);

  /** Why this account's Codex would not start with these paths denied. */
  const whyStopped = (
    own: DiskFiles,
    home: string,
    clients: Client[],
    denied: string[],
  ): string | undefined => {
    // Editors' copies are not found, but they make this folder.
    const usesCodex = clients.length + device.clients.length > 0 || own.find(under(home, '.codex')).stats;
    const mounts = platform === 'linux' || platform === 'wsl';
    return mounts && usesCodex ? whyCodexStops(own, home, denied) : undefined;
  };
  const readUser = (own: DiskFiles, { name, home }: Account, project?: string): CodexUser => {
    const theirs = new CodexSources(own);
    const clients = accountCodexClients(own, home).map((client) => ({ ...client, user: name }));
    return {
      home,
      stopped: whyStopped(own, home, clients, denyRead),
      clients,
      realPath: (path) => own.find(path).path,
      ...theirs.configuration(requirements.folder, home, project),
      outranking: [...(platform === 'macos' ? theirs.profile(name) : []), ...theirs.cloud(home)],
      gaps: theirs.gaps,
    };
  };

  return {
    device: { locks: codexLocks(device), file, clients: device.clients },
    account(own, account) {
      const user = readUser(own, account);
      // A running Codex writes its logs there without end. A new profile is seen by the timed scan.
      own.watched.delete(under(own.find(under(account.home, '.codex')).path, '*'));
      return { locks: codexLocks(device, user), file, clients: user.clients.slice(0, MAX_CLIENTS) };
    },
    explain: (own, account, project, probe) =>
      codexExplainer(device, readUser(own, account, project), project)(probe),
    compare(own, account, today) {
      const [user, rules] = [readUser(own, account), new CodexSources(own)];
      const ruleFiles = rules.allowingRuleFiles(account.home);
      const { stopped, unjudged } = compareCodex(device, user, {
        settings: today,
        stopped: today ? whyStopped(own, account.home, user.clients, codexRules(today).denyRead) : undefined,
        ruleFiles,
      });
      return {
        stopped: stopped.map((setting) => ({ user: account.name, ...setting })),
        unjudged: unjudged + rules.gaps.length,
      };
    },
  };
}
