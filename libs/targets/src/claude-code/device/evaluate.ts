// The evaluator's entry point: a device's settings files in; its locks, findings and extensions out.
import type { Platform, Survey } from '@lockstep/model';
import { CONFINING } from '@lockstep/settings';
import type { Gap } from '../../target.js';
import type { InstalledPolicy } from '../extensions/confinement.js';
import { extensionsInCache, extensionsInSettings } from '../extensions/declared.js';
import { ExtensionJudge, judgeExtensions } from '../extensions/judge.js';
import { stoppedBy } from '../host.js';
import { entriesAt } from '../rules/effective-sandbox.js';
import { gatesOf } from '../rules/gates.js';
import { resolveManaged } from '../sources/managed.js';
import { isUsers, policySource, type Note, type SettingsSource } from '../sources/source.js';
import { controlsOf } from './controls.js';
import { defeatsOf } from './defeat.js';
import { fileNote, strayNote } from './findings.js';
import { gitFolderNotes } from './git-folders.js';
import { intentOf, type Intent } from './intent.js';
import { joinEvaluations, tidy, type Evaluation } from './join.js';
import { localOverrides } from './local-overrides.js';
import { lockStates } from './lock-states.js';
import { managedOverrides } from './managed-overrides.js';
import { judgeOtherPaths } from './other-paths.js';
import { openRoutes, outsideOf } from './routes.js';
import type { DeviceSnapshot, UserSnapshot } from './snapshot.js';
import type { UserContext } from './user-context.js';
import { wildcardNotes } from './wildcard-denies.js';

/** An account with no files of its own, for whom only the device's settings count. */
const NEWCOMER: UserSnapshot = { name: '', home: '/<home>', sources: [], projects: [], gaps: [] };

/** Judges one device a user at a time, so that each can be read with their own rights. */
export function deviceEvaluator(device: Omit<DeviceSnapshot, 'users'>): (user?: UserSnapshot) => Evaluation {
  const whole = { ...device, users: [] };
  const intent = device.policy ? intentOf(whole, resolveManaged([], device.platform)) : undefined;
  return (user = NEWCOMER) =>
    evaluate({ ...whole, clients: [...device.clients, ...(user.clients ?? [])] }, user, intent);
}

export function evaluateDevice(device: DeviceSnapshot): Evaluation {
  // A client of an account that was not scanned still counts.
  const elsewhere = device.clients.filter(({ user }) => !device.users.some(({ name }) => name === user));
  const clients = elsewhere.map(({ path, version }) => ({ path, version }));
  return joinEvaluations(
    deviceEvaluator({ ...device, clients })(),
    device.users.map(deviceEvaluator(device)),
  );
}

/** The same for one user, with their findings and the device's. `device.users` is not looked at. */
export function evaluateUser(device: DeviceSnapshot, user: UserSnapshot): Evaluation {
  return deviceEvaluator(device)(user);
}

/** How a policy would stand on a clean machine with a current client. */
export function judgePolicy(policy: InstalledPolicy, platform: Platform = 'linux'): Evaluation {
  return evaluateDevice(cleanDevice(platform, policy, [policySource(policy.settings, policy.file)]));
}

/** A machine with these managed sources, a working sandbox, a current client and nothing else. */
export function cleanDevice(
  platform: Platform,
  policy: DeviceSnapshot['policy'],
  managed: SettingsSource[],
): DeviceSnapshot {
  return {
    platform,
    policy,
    managed,
    sandbox: { state: 'available' },
    writable: [],
    strays: [],
    clients: [],
    users: [],
    gaps: [],
  };
}

function contextOf(device: DeviceSnapshot, user: UserSnapshot, known: Intent | undefined): UserContext {
  const managed = resolveManaged([...user.sources, ...device.managed], device.platform);
  const account = { platform: device.platform, home: user.home, realPath: user.realPath };
  const gates = gatesOf(
    'claude-code',
    account,
    managed,
    entriesAt(user.sources, 'claude-code', 'flag', 'user'),
  );
  const intent = known ?? intentOf(device, managed);
  const extensions = new ExtensionJudge(device.policy, managed);
  const clients = device.clients.filter((client) => (client.user ?? user.name) === user.name);
  return { user, intent, gates, defeats: defeatsOf(intent, gates), extensions, clients };
}

function evaluate(device: DeviceSnapshot, user: UserSnapshot, known: Intent | undefined): Evaluation {
  const context = contextOf(device, user, known);
  const [managed, local] = [managedOverrides(context), localOverrides(context)];
  const shared = [...managed.notes, ...deviceNotes(device, context.intent)];
  const sources = [...user.sources, ...user.projects.flatMap((project) => project.sources)];
  const editable = context.gates.managed.inForce.filter(({ kind }) => isUsers(kind));
  const declared = [
    ...sources.flatMap(extensionsInSettings),
    ...editable.flatMap(extensionsInCache),
    ...(user.extensions ?? []),
  ];
  const judged = judgeExtensions(declared, user.name, context.extensions, (lock) =>
    Boolean(context.intent.asks[lock]),
  );
  const otherPaths = judgeOtherPaths(device, context, user.view);
  const own = [
    ...local.notes,
    ...judged.notes,
    ...otherPaths.notes,
    ...gitFolderNotes(context),
    ...wildcardNotes(context),
    ...(user.strays ?? []).map((stray) => strayNote(stray, 'user')),
  ];
  const theirs = new Set(user.sources.map(({ file }) => file));
  const findings = tidy([
    ...shared.map((note) => ({ user: theirs.has(note.file) ? user.name : null, ...note })),
    ...own.map((note) => ({
      user: note.scope === 'managed' && !theirs.has(note.file) ? null : user.name,
      ...note,
    })),
  ]);

  const unread = sources.flatMap(gapOf);
  const gaps = [...user.gaps, ...unread, ...local.gaps].map((gap) => ({ locks: CONFINING, ...gap }));
  // A reason may be shown to other users, so it names the file and key and never a value.
  const breaches = findings.flatMap(({ effect, lock, file, key, message }) =>
    effect === 'widens' && lock
      ? [{ lock, reason: key === '' ? message : `In ${file}, ${message.replace(/^The /, 'the ')}` }]
      : [],
  );
  const routes = openRoutes(context);
  const evidence = { ...context, device, routes, breaches, managedBreaches: managed.breaches };
  return {
    locks: lockStates({ ...evidence, gaps: [...device.gaps, ...gaps] }),
    findings,
    routes,
    outside: outsideOf(context),
    extensions: judged.extensions,
    controls: controlsOf(context.gates),
    ...(otherPaths.aliases && { aliases: otherPaths.aliases }),
    shadowedBy: shadowing(context),
    stoppedClients: device.clients
      .filter(({ version, running }) => !running && stoppedBy(context.gates.managed, version))
      .map(({ path }) => path),
  };
}

function shadowing({ user, gates: { managed } }: UserContext): Survey['shadowedBy'] {
  const [top] = managed.inForce;
  if (!top || top.kind === 'file' || top.kind === 'drop-in' || top.kind === 'user-registry') return [];
  if (managed.values.get('managedSourcesBehavior')?.value === 'merge') return [];
  return [{ file: top.file, user: user.sources.includes(top) ? user.name : null }];
}

function gapOf(source: SettingsSource): Gap[] {
  if (source.state !== 'unscanned') return [];
  const { file, reason, fix } = source;
  return [{ file, reason, ...(fix !== undefined && { fix }) }];
}

function deviceNotes({ writable, strays, policy }: DeviceSnapshot, { asks }: Intent): Note[] {
  const breach = (file: string, message: string, remedy: string): Note => ({
    ...fileNote({ file, scope: 'managed' }, `${file} ${message}`, remedy),
    effect: 'widens',
    lock: asks.sandbox ? 'sandbox' : null,
  });
  const exposed = writable.map(({ file, by }) =>
    breach(file, `can be changed by ${by}.`, 'Give it to root, and let nobody else write it.'),
  );
  const changed = policy?.launcher && 'changed' in policy.launcher && policy.launcher.changed;
  const message = 'was changed, and the client runs the launcher outside the sandbox.';
  if (changed) exposed.push(breach(changed, message, 'Run as root: lockstep-agent sync'));
  return [...exposed, ...strays.map((stray) => strayNote(stray, 'managed'))];
}
