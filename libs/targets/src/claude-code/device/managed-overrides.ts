import { LOCK_NAMES, PLATFORMS, valueAt, type LockName } from '@lockstep/model';
import { LOCK_SWITCHES, PINS, SHELL_PREFIX } from '@lockstep/settings';
import { dropFinder } from '../rules/dropped-entries.js';
import { exemptBy } from '../rules/effective-sandbox.js';
import { entriesOf } from '../sources/entries.js';
import { loosens, type Entry } from '../sources/entry.js';
import { describeSource, isUsers, type Note, type SettingsSource } from '../sources/source.js';
import { droppedNotes, fileNote, sourceNotes, widening } from './findings.js';
import { identityOf } from './intent.js';
import { ANY_PROJECT, inForceNote } from './local-overrides.js';
import { withPathFault } from './search-path.js';
import type { UserContext } from './user-context.js';
import { writeJudge } from './write-grants.js';

/** Why a lock is broken. */
export interface Breach {
  lock: LockName;
  reason: string;
}

/** What keeps the sources under `top` in force. An edit to the cache would last only until the next fetch. */
export function howToMerge(top: SettingsSource | undefined): string {
  const where =
    top?.kind === 'remote'
      ? 'the server-managed settings, or remove their'
      : 'this source, the highest, or remove its';
  return `Set managedSourcesBehavior: "merge" in ${where} policy keys.`;
}

/** How the managed settings in force fall short of the intended ones, or go beyond them. */
export function managedOverrides(context: UserContext): { notes: Note[]; breaches: Breach[] } {
  const { intent, gates, defeats } = context;
  const { managed } = gates;
  const [whyDropped, defeated] = [dropFinder(gates, ANY_PROJECT), defeats(ANY_PROJECT)];
  const notes: Note[] = [];
  const breaches: Breach[] = [];

  for (const lock of LOCK_NAMES) {
    const [asked, inForce] = [intent.asks[lock], managed.values.get(LOCK_SWITCHES[lock])];
    if (!asked || inForce?.value === true) continue;
    const overridden = inForce && `${inForce.origin.file} sets ${LOCK_SWITCHES[lock]} to false.`;
    breaches.push({ lock, reason: overridden ?? whyLost(asked, context) });
    if (inForce) notes.push(widening(inForce, lock));
  }
  const present = new Set(managed.entries.filter(isDeny).map(identityOf));
  const lost = intent.entries.filter(
    (entry) => isDeny(entry) && (entry.fault || !present.has(identityOf(entry))),
  );
  for (const lock of ['domains', 'readPaths'] as const) {
    const entry = lost.find(
      ({ origin, meaning }) => /Domains/.test(meaning?.list ?? origin.key) === (lock === 'domains'),
    );
    if (entry && intent.asks[lock]) breaches.push({ lock, reason: whyLost(entry, context) });
  }

  const writes = writeJudge(context);
  const editable = new Set(managed.inForce.filter(({ kind }) => isUsers(kind)).map(({ file }) => file));
  const beyondPolicy = (entry: Entry): Note | undefined => {
    if (intent.includes(entry)) return undefined;
    const counts = loosens(entry) && !whyDropped(entry);
    if (counts && isSandboxProgram(entry) && editable.has(entry.origin.file) && intent.asks.sandbox)
      return widening(entry, 'sandbox');
    return writes(entry, null, counts) ?? (counts ? inForceNote(entry, context, defeated) : undefined);
  };
  const switchedOff = intent.exempt || !intent.asks.sandbox ? [] : exemptBy(managed, gates.platform);
  for (const entry of managed.entries) {
    const note = switchedOff.includes(entry.origin)
      ? widening(entry, 'sandbox')
      : withPathFault(entry, beyondPolicy(entry), context);
    if (note) notes.push(note);
  }
  for (const entry of managed.inForce.flatMap(entriesOf)) {
    const idle = entry.meaning?.list === 'denyRead' ? whyDropped(entry)?.reason : misspeltPlatform(entry);
    const fault = entry.fault ?? idle;
    if (fault) notes.push(...droppedNotes(entry, { effect: 'ignored', reason: fault }, gates));
  }
  const whole = managed.consulted.flatMap(sourceNotes);
  return {
    notes: [
      ...shadowNotes(context, breaches),
      ...helperNotes(context),
      ...displacedNotes(context),
      ...notes,
      ...whole,
    ],
    breaches,
  };
}

/** Whoever chooses such a program decides whether anything is sandboxed. */
function isSandboxProgram({ setting }: Entry): boolean {
  return setting?.runsCode === true && setting.lock === 'sandbox';
}

function isDeny({ meaning, mistyped, origin }: Entry): boolean {
  if (mistyped) return /^sandbox\.(filesystem\.deny(Read)?|credentials\.files)$/.test(origin.key);
  return meaning?.list === 'denyRead' || meaning?.list === 'deniedDomains';
}

function misspeltPlatform({ origin, value }: Entry): string | undefined {
  const known = (name: unknown): boolean => PLATFORMS.some((platform) => platform === name);
  return origin.key === 'sandbox.enabledPlatforms' && ![value].flat().every(known)
    ? `it names a platform other than ${PLATFORMS.join(', ')}`
    : undefined;
}

function whyLost({ origin, fault }: Entry, { gates: { managed } }: UserContext): string {
  const isHome = ({ file }: SettingsSource): boolean => file === origin.file;
  const source = managed.consulted.find(isHome);
  if (fault) return `${origin.key} in ${origin.file} is lost, because ${fault}.`;
  if (managed.shadowed.some(isHome))
    return `${managed.inForce[0]?.file} shadows ${origin.file}, so ${origin.key} is lost. ${howToMerge(managed.inForce[0])}`;
  if (source?.state === 'read') return `${origin.file} lacks the policy's ${origin.key}.`;
  return source ? describeSource(source) : `${origin.file} is missing.`;
}

function shadowNotes({ gates: { managed } }: UserContext, breaches: readonly Breach[]): Note[] {
  const [top] = managed.inForce;
  const shadowed = managed.shadowed.filter(({ kind }) => kind !== 'user-registry').map(({ file }) => file);
  if (!top || shadowed.length === 0) return [];
  const message = `${top.file} outranks ${shadowed.join(', ')}, which the client therefore skips.`;
  return [{ ...fileNote(top, message, howToMerge(top)), effect: 'widens', lock: breaches[0]?.lock ?? null }];
}

/** Hardening and the launcher take the keys that name a program, so they can displace one of another managed file. */
function displacedNotes({ gates: { managed }, extensions: { restrictions, obstacle } }: UserContext): Note[] {
  return PINS.flatMap(({ key, value: pinned }) => {
    const path = key.split('.');
    const winner = restrictions.value(...path);
    const isLauncher = key === `env.${SHELL_PREFIX}` && !obstacle;
    if (pinned !== '' || (winner !== '' && !isLauncher)) return [];
    const why = isLauncher
      ? "Lockstep's launcher takes its place"
      : 'a higher managed setting empties it, as hardening does';
    const message = `${key} has no effect, because ${why}.`;
    const remedy = `To keep it, write it in the policy, ${isLauncher ? 'with extensions.confine set to false' : 'where it wins over hardening'}.`;
    const isDisplaced = (source: SettingsSource): boolean => {
      const own = source.state === 'read' && valueAt(source.settings, path);
      return Boolean(own) && own !== winner;
    };
    return managed.inForce
      .filter(isDisplaced)
      .map((source): Note => ({ ...fileNote(source, message, remedy), key, effect: 'blocked' }));
  });
}

function helperNotes({ gates }: UserContext): Note[] {
  const helper = gates.managed.values.get('policyHelper');
  return helper
    ? [{ ...widening(helper, null), remedy: 'Remove it, and put what it prints in the policy.' }]
    : [];
}
