import type { Finding, JsonObject, Locks, Platform } from '@lockstep/settings';
import { entriesAt } from '../rules/effective-sandbox.js';
import { gatesOf } from '../rules/gates.js';
import { resolveManaged } from '../sources/managed.js';
import { policySource, type SettingsSource } from '../sources/source.js';
import { controlsOf, type Control } from './controls.js';
import { defeatsOf } from './defeat.js';
import { fileNote, strayNote, tidy, type Note } from './findings.js';
import { intentOf, type Intent } from './intent.js';
import { localOverrides, type UserContext } from './local-overrides.js';
import { lockStates, worstLocks } from './lock-states.js';
import { managedOverrides } from './managed-overrides.js';
import { CONFINING, openRoutes, outsideOf, type OpenRoute, type Outside } from './routes.js';
import type { DeviceSnapshot, Gap, UserSnapshot } from './snapshot.js';

/** Plain data that is safe to report: it holds no environment value, hook or helper. */
export interface Evaluation {
  locks: Locks;
  /** Those that break a lock come first. */
  findings: Finding[];
  /** Why a held lock is only `observed`. */
  routes: OpenRoute[];
  outside: Outside[];
  controls: Control[];
}

/** An account with no files of its own, for whom only the device's settings count. */
const NEWCOMER: UserSnapshot = { name: '', home: '/<home>', sources: [], projects: [], gaps: [] };

/** The locks as they hold for every user, and everyone's findings. */
export function evaluateDevice(device: DeviceSnapshot): Evaluation {
  const intent = device.policy ? intentOf(device, resolveManaged([], device.platform)) : undefined;
  const users = device.users.map((user) => evaluate(device, user, intent));
  // A client of an account that was not scanned still counts.
  const elsewhere = device.clients.filter(({ user }) => !device.users.some(({ name }) => name === user));
  const clients = elsewhere.map(({ path, version }) => ({ path, version }));
  const base = evaluate({ ...device, clients }, NEWCOMER, intent);
  return {
    ...base,
    locks: worstLocks(
      base.locks,
      users.map(({ locks }) => locks),
    ),
    findings: tidy([base, ...users].flatMap(({ findings }) => findings)),
  };
}

/** The same for one user, with their findings and the device's. `device.users` is not looked at. */
export function evaluateUser(device: DeviceSnapshot, user: UserSnapshot): Evaluation {
  return evaluate(device, user, undefined);
}

/** How a policy's rendered settings would stand on a clean machine with a current client. */
export function judgePolicy(settings: JsonObject, platform: Platform = 'linux'): Evaluation {
  const file = 'the policy';
  return evaluateDevice({
    platform,
    policy: { settings, file },
    managed: [policySource(settings, file)],
    sandbox: { state: 'available' },
    writable: [],
    strays: [],
    clients: [],
    users: [],
    gaps: [],
  });
}

function contextOf(device: DeviceSnapshot, user: UserSnapshot, known: Intent | undefined): UserContext {
  const managed = resolveManaged([...user.sources, ...device.managed], device.platform);
  const { home, links } = user;
  const account = { platform: device.platform, home, realPath: (path: string) => links?.[path] ?? path };
  const gates = gatesOf(
    'claude-code',
    account,
    managed,
    entriesAt(user.sources, 'claude-code', 'flag', 'user'),
  );
  const intent = known ?? intentOf(device, managed);
  return { user, intent, gates, defeats: defeatsOf(intent, gates) };
}

function evaluate(device: DeviceSnapshot, user: UserSnapshot, known: Intent | undefined): Evaluation {
  const context = contextOf(device, user, known);
  const [managed, local] = [managedOverrides(context), localOverrides(context)];
  const shared = [...managed.notes, ...deviceNotes(device, context.intent)];
  const own = [...local.notes, ...(user.strays ?? []).map((stray) => strayNote(stray, 'user'))];
  const theirs = new Set(user.sources.map(({ file }) => file));
  const findings = tidy([
    ...shared.map((note) => ({ user: theirs.has(note.file) ? user.name : null, ...note })),
    ...own.map((note) => ({
      user: note.scope === 'managed' && !theirs.has(note.file) ? null : user.name,
      ...note,
    })),
  ]);

  const unread = [...user.sources, ...user.projects.flatMap(({ sources }) => sources)].flatMap(gapOf);
  const gaps = [...user.gaps, ...unread, ...local.gaps].map((gap) => ({ locks: CONFINING, ...gap }));
  // A reason may be shown to other users, so it names the file and key and never a value.
  const breaches = findings.flatMap(({ effect, lock, file, key, message }) =>
    effect === 'widens' && lock ? [{ lock, reason: key === '' ? message : `In ${file}, ${message}` }] : [],
  );
  const routes = openRoutes(context);
  const evidence = { ...context, device, routes, breaches, managedBreaches: managed.breaches };
  return {
    locks: lockStates({ ...evidence, gaps: [...device.gaps, ...gaps] }),
    findings,
    routes,
    outside: outsideOf(context),
    controls: controlsOf(context.gates),
  };
}

function gapOf(source: SettingsSource): Gap[] {
  return source.state === 'unscanned' ? [{ file: source.file, reason: source.reason }] : [];
}

function deviceNotes({ writable, strays }: DeviceSnapshot, { asks }: Intent): Note[] {
  const exposed = writable.map(({ file, by }): Note => {
    const note = fileNote(
      { file, scope: 'managed' },
      `${file} can be changed by ${by}.`,
      'Give it to root, and let nobody else write it.',
    );
    return { ...note, effect: 'widens', lock: asks.sandbox ? 'sandbox' : null };
  });
  return [...exposed, ...strays.map((stray) => strayNote(stray, 'managed'))];
}
