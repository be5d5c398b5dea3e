// The scanner's part for Codex: the device once, then each account with its own rights.
import type { Client, Finding } from '@lockstep/model';
import { isOn, SANDBOX } from '@lockstep/settings';
import {
  codexExplainer,
  codexLocks,
  codexOtherPath,
  codexRules,
  codexSettings,
  compareCodex,
  sparesCodex,
  type CodexDevice,
  type CodexUser,
} from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { diskViewOf } from '../../host/disk-view.js';
import { whyClosed, writableAmong } from '../../host/exposure.js';
import { under, type DiskFiles } from '../../host/files.js';
import { readAliases } from '../../state/aliases.js';
import { activityHookOf } from '../activity-hook.js';
import { ClaimedFile } from '../claimed-file.js';
import type { TargetScanner, ScanContext } from '../target.js';
import { whyCodexStops } from './blockers.js';
import { accountCodexClients, systemCodexClients } from './clients.js';
import { textsInForce, withHidden } from './requirements-text.js';
import { CodexSources } from './sources.js';
import { allStops, stopsIn, type Setup, type Stop } from './stopping-settings.js';

const MAX_CLIENTS = 20;
const MAX_FINDINGS = 50;

export function codexScanner(
  requirements: ClaimedFile,
  { root, files, settings: policy, hidden = [], learn, platform, sandbox, gaps }: ScanContext,
): TargetScanner {
  const aliases = readAliases(root);
  const settings = withHidden(codexSettings(policy, aliases), hidden);
  const sources = new CodexSources(files);
  const place = files.find(requirements.path);
  const hasModes = platform !== 'windows';
  const file = requirements.inspect(
    files,
    textsInForce({ settings }, platform, activityHookOf(root)),
    sources.gaps,
  );
  const outranking = platform === 'macos' ? sources.profile() : [];
  const device: CodexDevice = {
    platform,
    settings,
    learn,
    file,
    closed: hasModes ? whyClosed(place) : undefined,
    writable: hasModes ? writableAmong([place], (uid) => root.standsForRoot(uid)) : [],
    sandbox: 'helperOnly' in sandbox ? { state: 'available' } : sandbox,
    outranking,
    clients: systemCodexClients(files, root),
    gaps: [...gaps, ...sources.gaps],
  };
  const policyRules = codexRules(settings);
  const mounts = platform === 'linux' || platform === 'wsl';
  const isBound = file.state === 'installed' && isOn(settings, SANDBOX) && !sparesCodex(settings, platform);

  /** Why this account's Codex would not start with these paths denied. */
  const whyStopped = (
    own: DiskFiles,
    home: string,
    clients: Client[],
    denied: string[],
  ): string | undefined => {
    // A copy that is not found still makes this folder.
    const usesCodex = clients.length + device.clients.length > 0 || own.find(under(home, '.codex')).stats;
    return mounts && usesCodex ? whyCodexStops(own, home, denied) : undefined;
  };
  const readUser = (own: DiskFiles, { name, home, clientPlaces }: Account, project?: string): CodexUser => {
    const theirs = new CodexSources(own);
    const clients = accountCodexClients(own, home, clientPlaces).map((client) => ({ ...client, user: name }));
    return {
      home,
      stopped: whyStopped(own, home, clients, policyRules.denyRead),
      clients,
      realPath: (path) => own.find(path).path,
      ...theirs.configuration(requirements.folder, home, project),
      outranking: [...(platform === 'macos' ? theirs.profile(name) : []), ...theirs.cloud(home)],
      gaps: theirs.gaps,
    };
  };
  const setupOf = (own: DiskFiles, user: CodexUser): Setup => ({
    files: own,
    user,
    rules: isBound ? policyRules : null,
    mounts,
  });

  return {
    device: { locks: codexLocks(device), file, clients: device.clients },
    account(own, account) {
      const user = readUser(own, account);
      // A running Codex writes its logs there without end. A new profile is seen by the timed scan.
      own.watched.delete(under(own.find(under(account.home, '.codex')).path, '*'));
      const setup = setupOf(own, user);
      // The policy is why it does not start. What stops it only in some folders, or anyway, is just a finding.
      const byPolicy = stopsIn(setup).find(({ lock }) => lock !== null);
      const otherPath =
        isBound && hasModes
          ? codexOtherPath(policy, settings, diskViewOf(root, own, account.home))
          : undefined;
      return {
        locks: codexLocks(device, { ...stoppedBy(byPolicy, user), otherPath }),
        file,
        clients: user.clients.slice(0, MAX_CLIENTS),
        findings: allStops(setup)
          .slice(0, MAX_FINDINGS)
          .map((stop): Finding => {
            const { cause: _, ...finding } = stop;
            return { user: account.name, ...finding };
          }),
      };
    },
    explain(own, account, project, probe) {
      const user = readUser(own, account, project);
      const [stop] = stopsIn(setupOf(own, user), project);
      const view = diskViewOf(root, own, account.home);
      return codexExplainer(device, stoppedBy(stop, user), project, view)(probe);
    },
    compare(own, account, inForce) {
      const today = inForce && codexSettings(inForce, aliases);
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

function stoppedBy(stop: Stop | undefined, user: CodexUser): CodexUser {
  return { ...user, stopped: user.stopped ?? (stop && `${stop.cause}. ${stop.remedy.replace(/\.$/, '')}`) };
}
