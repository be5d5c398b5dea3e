import { isAbsolute } from 'node:path';
import {
  explain,
  parseSettingsFile,
  policySource,
  type Probe,
  type SettingsSource,
} from '@lockstep/effective';
import { anchorPath, parseEndpoint } from '@lockstep/settings';
import { CommandError } from '@lockstep/terminal';
import { callingAccount, type Account } from '../machine/accounts.js';
import type { Root } from '../machine/root.js';
import { clientsOf, ownSources, projectSources, readSource } from './account.js';
import { scanDevice } from './device.js';
import { DiskFiles, textOf, under, type Files } from './files.js';
import type { Explained, ExplainJob } from './messages.js';
import { asAccount } from './rights.js';
import { currentSystem } from './systems/current.js';
import type { System } from './systems/system.js';

/** For a caller who is in no account list: only the device's own settings speak. */
const STRANGER: Account = { name: '', uid: 0, gid: 0, home: '/nonexistent' };

export async function explainProbe(root: Root, job: ExplainJob): Promise<Explained> {
  const [shared, system] = [new DiskFiles(root), currentSystem(root)];
  const device = await scanDevice(root, shared, system, job.policy);
  const account = chooseAccount(root, shared, system, job.user);
  const placed = (path: string): string =>
    isAbsolute(path)
      ? path
      : path.startsWith('~/')
        ? under(account.home, path.slice(2))
        : under(job.workingFolder ?? '/', path);
  // The caller names this file, so it is read with the caller's rights.
  const flag = job.settings === undefined ? [] : [flagSource(shared, job.settings, placed)];

  // The caller's working folder says nothing of where someone else works.
  const isCallers = account === STRANGER || account.uid === process.geteuid?.();
  const usualProject = (isCallers && job.workingFolder) || under(account.home, '<project>');

  return asAccount(root, account, (files) => {
    const realPath = (path: string): string => files.find(path).path;
    const project = realPath(job.project === undefined ? usualProject : placed(job.project));
    const probe = withFacts(job.probe, files, { home: account.home, base: project });
    const own = [...ownSources(files, system, account), ...projectSources(files, project, account.home)];
    const input = {
      platform: device.platform,
      home: account.home,
      project,
      realPath,
      sandbox: device.sandbox,
    };
    const clients = [...device.clients, ...(clientsOf(files, account) ?? [])];
    const sources = [...device.managed, ...own, ...flag];
    const forRun = job.policy && [
      policySource(job.policy.settings, job.policy.file),
      ...own.filter(({ scope }) => scope !== 'managed'),
    ];
    return {
      kind: 'explained',
      ...explain({ ...input, runtime: 'claude-code', sources, clients }, probe),
      user: account === STRANGER ? null : account.name,
      project,
      runtimes: forRun ? { srt: explain({ ...input, runtime: 'srt', sources: forRun }, probe) } : {},
    };
  });
}

function chooseAccount(root: Root, files: Files, system: System, name: string | undefined): Account {
  const caller = callingAccount(root);
  if (name === undefined || name === caller?.name) return caller ?? STRANGER;
  if (
    !root.callerIsRoot &&
    system.accounts(files).find((each) => each.name === name)?.uid !== process.geteuid?.()
  ) {
    throw new CommandError('needs-root', "Only root can explain another user's settings. Try it with sudo.");
  }
  const account = system.accounts(files).find((each) => each.name === name);
  if (!account) throw new CommandError('unknown-user', `No account is called "${name}".`);
  return account;
}

function flagSource(files: Files, settings: string, placed: (path: string) => string): SettingsSource {
  if (settings.trimStart().startsWith('{')) {
    return { scope: 'flag', file: placed('(--settings)'), ...parseSettingsFile(Buffer.from(settings)) };
  }
  const source = readSource(files, 'flag', placed(settings));
  if (source.state === 'absent')
    throw new CommandError('not-found', `--settings: ${source.file} does not exist.`);
  return source;
}

/** Adds what the outcome can depend on beside the settings. */
function withFacts(probe: Probe, files: Files, anchors: { home: string; base: string }): Probe {
  if (probe.kind === 'connect') return { ...probe, addresses: addressesOf(files, probe.target) };
  if (probe.kind === 'command') return probe;
  const { stats, obstacle } = files.find(anchorPath(probe.target, anchors).path);
  return obstacle
    ? probe
    : { ...probe, found: stats ? (stats.isDirectory() ? 'folder' : 'file') : 'nothing' };
}

/** From `/etc/hosts` alone: explaining sends nothing off the machine. */
function addressesOf(files: Files, target: string): string[] {
  const host = parseEndpoint(target)?.host;
  return textOf(files, '/etc/hosts', 16)
    .split('\n')
    .map((line) => line.replace(/#.*/, '').trim().toLowerCase().split(/\s+/))
    .flatMap(([address = '', ...names]) => (host !== undefined && names.includes(host) ? [address] : []));
}
