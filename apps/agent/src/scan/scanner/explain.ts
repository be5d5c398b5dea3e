// The scanner's half of `lockstep-agent explain`: reads one account's settings, and asks each target about one probe.
import { isAbsolute } from 'node:path';
import { anchorPath, parseEndpoint } from '@lockstep/settings';
import {
  explain,
  explainExtension,
  isExtensionProbe,
  learningOf,
  parseSettingsFile,
  policySource,
  withOtherDenies,
  type DiskView,
  type ExplainInput,
  type ExtensionProbe,
  type Explanation,
  type Outcome,
  type Probe,
  type Runtime,
  type SettingsSource,
} from '@lockstep/targets';
import { CommandError } from '@lockstep/terminal';
import { callingAccount, type Account } from '../../host/accounts.js';
import { diskViewOf } from '../../host/disk-view.js';
import { DiskFiles, textOf, under, type Files } from '../../host/files.js';
import { listProcesses } from '../../host/processes.js';
import type { Root } from '../../host/root.js';
import { readScanMemory, withRemembered } from '../../state/scan-memory.js';
import { clientsOf } from '../../targets/claude-code/account.js';
import { scanDevice } from '../../targets/claude-code/device.js';
import { findProjects } from '../../targets/claude-code/projects.js';
import { repositoryOf } from '../../targets/claude-code/repositories.js';
import {
  configurationOf,
  ownSources,
  projectSources,
  readSource,
  scanProject,
} from '../../targets/claude-code/settings-files.js';
import { currentSystem } from '../../targets/claude-code/systems/current.js';
import { accountNamed, type System } from '../../targets/claude-code/systems/system.js';
import { openScanners } from '../../targets/registry.js';
import { findClientPlaces } from '../../targets/running-clients.js';
import { unexpired } from '../last-known.js';
import type { Explained, ExplainJob } from '../messages.js';
import { isOpenedByTree } from './opened-tree.js';
import { asAccount } from './rights.js';

/** For a caller who is in no account list: only the device's own settings speak. */
const STRANGER: Account = { name: '', uid: 0, gid: 0, home: '/nonexistent' };

/** With no project named, the answer is that of the project in which the most gets through. */
const OPENNESS: Record<Outcome, number> = {
  'refused-to-start': 0,
  blocked: 1,
  sandboxed: 1,
  unknown: 2,
  allowed: 3,
  unsandboxed: 3,
};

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
  const named = job.project === undefined ? (isCallers ? job.workingFolder : null) : placed(job.project);

  const { platform, sandbox } = device;
  const hasSessionHook = platform !== 'macos' && 'program' in (job.policy?.launcher ?? {});
  const { targets, ...ofPolicy } = job.optional;
  const scanners = await openScanners(targets, {
    root,
    files: shared,
    ...ofPolicy,
    platform,
    sandbox,
    gaps: [],
  });

  const remembered = withRemembered(account, unexpired(readScanMemory(root), new Date().toISOString()));
  const processes = listProcesses(root);

  return asAccount(root, account, (files) => {
    const { home } = account;
    const realPath = (path: string): string => files.find(path).path;
    const own = ownSources(files, system, account);
    const clientPlaces = findClientPlaces(files, account, processes, remembered.clientPlaces ?? []);
    const clients = [...device.clients, ...(clientsOf(files, { ...account, clientPlaces }) ?? [])];
    const view = diskViewOf(root, files, home);
    const inside = (path: string): string => root.inside(path) ?? path;
    const factsIn = (project: string): Probe | ExtensionProbe =>
      withFacts(job.probe, files, { home, base: project });
    const inputOf = (project: string, runtime: Runtime, others: SettingsSource[]): ExplainInput => {
      const sources = [...own.filter(({ scope }) => scope !== 'managed'), ...others];
      const preparedBy = runtime === 'srt' ? 'run' : hasSessionHook ? 'launcher' : undefined;
      const learning =
        runtime === 'srt' ? job.policy?.learn && 'lets-through' : learningOf(job.policy, platform);
      return { runtime, platform, home, project, realPath, sandbox, clients, sources, preparedBy, learning };
    };
    const byClient = (project: string, disk?: DiskView): Explanation => {
      const probe = factsIn(project);
      // The launcher confines an extension as `run` would, by that one folder's files.
      if ('extension' in probe) {
        const sources = [...higher, ...projectSources(files, project, home)];
        const input = inputOf(project, 'claude-code', sources);
        return explainExtension(
          disk ? withOtherDenies(input, disk, treeOf(project)) : input,
          job.policy,
          probe,
        );
      }
      const { sources, sharedGit } = scanProject(files, project, true, home, inside);
      const input = { ...inputOf(project, 'claude-code', [...higher, ...sources]), sharedGit, view: disk };
      return isExtensionProbe(probe) ? explainExtension(input, job.policy, probe) : explain(input, probe);
    };
    const treeOf = (project: string): string => repositoryOf(files, project, inside)?.top ?? project;

    const higher = [...device.managed, ...own.filter(({ scope }) => scope === 'managed'), ...flag];
    const projects = named === null ? knownProjects(root, files, remembered) : [realPath(named)];
    const { project, ...result } = mostOpen(projects, byClient, view);
    const [exposed] = device.writable;
    const { policy } = job;
    const runtimes: Explained['runtimes'] = {};
    const probe = factsIn(project);
    if (policy && !isExtensionProbe(probe)) {
      const sources = [policySource(policy.settings, policy.file), ...projectSources(files, project, home)];
      const top = treeOf(project);
      const written =
        probe.kind === 'write' && realPath(anchorPath(probe.target, { home, base: project }).path);
      const [input, asked] =
        written && isOpenedByTree(root, { top, project, home, platform }, written)
          ? [inputOf(top, 'srt', sources.slice(0, 1)), { ...probe, target: written }]
          : [inputOf(project, 'srt', sources), probe];
      runtimes.srt = explain(withOtherDenies(input, view, top), asked);
    }
    for (const { name, scanner } of scanners)
      runtimes[name] = scanner.explain(files, account, project, probe);
    return {
      kind: 'explained',
      ...result,
      reason:
        result.reason + (exposed ? ` Beware that ${exposed.file} can be changed by ${exposed.by}.` : ''),
      user: account === STRANGER ? null : account.name,
      project,
      runtimes,
    };
  });
}

/** Searching the disk is slow and opens nothing, so it is left out for projects that cannot be the most open. */
function mostOpen(
  projects: readonly string[],
  answerIn: (project: string, view?: DiskView) => Explanation,
  view: DiskView,
): Explanation & { project: string } {
  const ranked = projects
    .map((project) => ({ project, atMost: OPENNESS[answerIn(project).outcome] }))
    .sort((a, b) => b.atMost - a.atMost);
  const searched = (project = '/'): Explanation & { project: string } => ({
    project,
    ...answerIn(project, view),
  });
  return ranked.slice(1).reduce((most, { project, atMost }) => {
    const next = atMost > OPENNESS[most.outcome] ? searched(project) : most;
    return OPENNESS[next.outcome] > OPENNESS[most.outcome] ? next : most;
  }, searched(ranked[0]?.project));
}

/** A new project, then the account's own. Home is left out: starting there makes all of it writable. */
function knownProjects(root: Root, files: Files, { home, knownProjects: known }: Account): string[] {
  const { folders } = findProjects(
    files,
    configurationOf(home).stateFile,
    (path) => root.inside(path) ?? path,
    known,
  );
  return [
    under(home, '<project>'),
    ...[...folders.keys()].filter((folder) => folder !== files.find(home).path),
  ];
}

function chooseAccount(root: Root, files: Files, system: System, name: string | undefined): Account {
  const caller = callingAccount(root);
  if (name === undefined || name === caller?.name) return caller ?? STRANGER;
  const account = accountNamed(system, files, name);
  if (!root.callerIsRoot && account?.uid !== process.geteuid?.()) {
    throw new CommandError('needs-root', "Only root can explain another user's settings. Try it with sudo.");
  }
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
function withFacts(
  probe: Probe | ExtensionProbe,
  files: Files,
  anchors: { home: string; base: string },
): Probe | ExtensionProbe {
  if (probe.kind === 'connect')
    return { ...probe, addresses: addressesOf(files, probe.target), mayObeyNoProxy: true };
  if (probe.kind !== 'read' && probe.kind !== 'write') return probe;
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
