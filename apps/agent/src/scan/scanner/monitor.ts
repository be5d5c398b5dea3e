// Which of each account's settings a monitored revision would stop, were it installed.
import { changeOf, type Extension, type ExtensionChange, type Finding } from '@lockstep/model';
import {
  deviceEvaluator,
  EXTENSION_KEYS,
  forecastEntry,
  policySource,
  type SettingsSource,
  type UserSnapshot,
} from '@lockstep/targets';
import { mountsOf } from '../../host/disk-view.js';
import { DiskFiles } from '../../host/files.js';
import { currentPlatform } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { readAliases } from '../../state/aliases.js';
import { scanAccount } from '../../targets/claude-code/account.js';
import type { Device } from '../../targets/claude-code/device.js';
import { currentSystem } from '../../targets/claude-code/systems/current.js';
import { openScanners } from '../../targets/registry.js';
import type { Comparison, MonitorJob, ScannerMessage } from '../messages.js';
import { accountRunner } from './reuse.js';

/** For one account. The rest are counted as not compared. */
const MAX_ENTRIES = 1000;

/** Sends one message for each account, in order. */
export async function monitor(
  root: Root,
  job: MonitorJob,
  send: (message: ScannerMessage) => Promise<void>,
): Promise<void> {
  const { policy, optional, monitored, monitoredOptional, accounts, deadMounts } = job;
  const system = currentSystem(root);
  const [files, platform] = [new DiskFiles(root, undefined, { deadMounts }), currentPlatform()];
  const { sources: managed, gaps } = system.devicePolicy(files);
  const bare = { sandbox: { state: 'available' as const }, writable: [], strays: [], clients: [] };
  const compare = comparer({ ...bare, platform, policy, managed, gaps }, monitored);
  const { targets, ...ofPolicy } = monitoredOptional;
  const scanners = await openScanners(targets, {
    root,
    files,
    ...ofPolicy,
    platform,
    sandbox: bare.sandbox,
    gaps: [],
  });
  const devices = scanners.map(({ scanner }) => scanner.device);
  const context = [
    policy,
    optional,
    monitored,
    monitoredOptional,
    managed,
    gaps,
    devices,
    readAliases(root),
    mountsOf(root),
  ];
  const runAs = accountRunner(root, job, context, { deadMounts });
  for (const account of accounts) {
    const comparison = runAs(account, (own, reuse) =>
      reuse.whole(account, () => {
        const all = compare(scanAccount(own, system, account, (path) => root.inside(path) ?? path));
        for (const { name, scanner } of scanners) {
          const { stopped, unjudged } = scanner.compare(
            own,
            account,
            optional.targets.includes(name) ? optional.settings : null,
          );
          all.stopped.push(...stopped.slice(0, MAX_ENTRIES).map((setting) => ({ ...setting, target: name })));
          all.unjudged += unjudged + Math.max(stopped.length - MAX_ENTRIES, 0);
        }
        return all;
      }),
    );
    await send({ kind: 'compared', ...comparison });
  }
}

/** Compares one account's Claude Code settings. */
export function comparer(today: Device, policy: MonitorJob['monitored']): (user: UserSnapshot) => Comparison {
  const installed: SettingsSource = { ...policySource(policy.settings, policy.file), kind: 'drop-in' };
  const managed = [...today.managed.filter(({ file }) => file !== policy.file), installed];
  const [evaluateToday, evaluateThen] = [
    deviceEvaluator(today),
    deviceEvaluator({ ...today, policy, managed }),
  ];

  return (user) => {
    const { home, realPath } = user;
    const [now, then] = [evaluateToday(user), evaluateThen(user)];
    const entries = inQuestion(now.findings, then.findings);
    const changes = changesIn(now.extensions, then.extensions);
    const theirs = user.sources.filter(({ scope }) => scope === 'managed');
    const [before, after] = [
      [...theirs, ...today.managed],
      [...theirs, ...managed],
    ];
    const forecasts = entries.slice(0, MAX_ENTRIES).map(({ file, scope, key, value }) => {
      const project = user.projects.find(({ sources }) => sources.some((each) => each.file === file))?.folder;
      const context = { platform: today.platform, home, project: project ?? `${home}/<project>`, realPath };
      const entry = { user: user.name, file, scope, key, value };
      return { entry, forecast: forecastEntry(entry, { ...context, before, after, policy }) };
    });
    const unread = [
      ...user.sources,
      ...user.projects.flatMap(({ sources }) => sources),
      ...today.managed,
    ].filter(({ state }) => state === 'unscanned');
    const judged = forecasts.filter(({ forecast }) => forecast.is !== 'not-known');
    return {
      stopped: forecasts.flatMap(({ entry, forecast }) =>
        forecast.is === 'stopped' ? [{ ...entry, reason: forecast.reason }] : [],
      ),
      extensions: changes.slice(0, MAX_ENTRIES),
      unjudged:
        Math.max(changes.length - MAX_ENTRIES, 0) +
        entries.length -
        judged.length +
        unread.length +
        user.gaps.length +
        today.gaps.length,
    };
  };
}

/** The entries that take effect today, and those that only restate a default today and would be blocked. */
function inQuestion(today: readonly Finding[], then: readonly Finding[]): Finding[] {
  const identity = ({ file, key, value }: Finding): string => JSON.stringify([file, key, value]);
  const known = new Set(today.map(identity));
  return [
    ...today.filter(({ effect }) => effect === 'widens'),
    ...then.filter((finding) => finding.effect === 'blocked' && !known.has(identity(finding))),
  ].filter(({ scope, key }) => scope !== 'managed' && key !== '' && !EXTENSION_KEYS.includes(key));
}

/** The extensions that would be newly confined or blocked. */
function changesIn(today: readonly Extension[], then: readonly Extension[]): ExtensionChange[] {
  const identity = ({ kind, name, program, start, plugin, scope }: Extension): string =>
    JSON.stringify([kind, name, program, kind === 'plugin' || start, plugin, scope]);
  // Of several with one name, the worst comes first.
  const states = new Map(then.toReversed().map((each) => [identity(each), each.state]));
  return today.flatMap((each) => changeOf(each, states.get(identity(each)) ?? each.state) ?? []);
}
