// Compares two policies by what their hardened settings mean to Claude Code.
import { jsonIdentity, type JsonObject, type PolicyContent } from '@lockstep/model';
import { claudeCodeSettings, deniedPort, isOn, SANDBOX, settingAt, wayOutThrough } from '@lockstep/settings';
import { wideningFirst, type Change, type DiffOptions } from '../../target.js';
import { exampleFinder, type ProbedChange } from './examples.js';
import { extensionChanges } from './extensions.js';
import { listChanges } from './lists.js';
import { valueChanges } from './values.js';

/** These only make holes in the sandbox, so they open nothing that was shut while it was off. */
const HOLES =
  /^(localPorts|sandbox\.(excludedCommands|enabledPlatforms|network\.allowedDomains|filesystem\.allow(Read|Write)?))$/;

export function diffClaudeCode(
  before: PolicyContent | null,
  after: PolicyContent,
  { examples = true }: DiffOptions = {},
): Change[] {
  const [old, next] = [before ? claudeCodeSettings(before) : {}, claudeCodeSettings(after)];
  // A port is one change, and not one for each entry that it is rendered as.
  const [oldLists, nextLists] = [withoutPorts(before), withoutPorts(after)];
  const switchedOn = before !== null && !isOn(old, SANDBOX) && isOn(next, SANDBOX);
  const found: ProbedChange[] = [
    ...valueChanges(oldLists, nextLists),
    ...listChanges(oldLists, nextLists),
    ...portChanges(openPorts(before), openPorts(after)),
    ...extensionChanges(before?.extensions, after.extensions),
    ...emptied(old, next),
  ].filter(({ key, direction }) => !(switchedOn && direction === 'widens' && HOLES.test(key)));

  const added = new Set(
    [...(before?.additions ?? []), ...after.additions].map(
      ({ op, path, value }) => `${path.join('.')} ${jsonIdentity(op === 'set' ? null : value)}`,
    ),
  );
  const exampleOf = exampleFinder(old, next);
  // Only so many changes get an example, so those that widen go first.
  return wideningFirst(found).map(({ probes, ...change }) => {
    const authored = change.entry === undefined && [before, after].some((side) => writes(side, change.key));
    const byHardening = !authored && added.has(`${change.key} ${jsonIdentity(change.entry)}`);
    return { ...change, byHardening, example: examples ? exampleOf({ ...change, probes }) : null };
  });
}

function withoutPorts(content: PolicyContent | null): JsonObject {
  return content ? claudeCodeSettings({ ...content, localPorts: [] }) : {};
}

function openPorts(content: PolicyContent | null): number[] {
  return content?.localPorts?.filter((port) => !deniedPort(content.settings, port)) ?? [];
}

function* portChanges(old: number[], next: number[]): Generator<ProbedChange> {
  const change = (port: number, direction: Change['direction'], message: string): ProbedChange => {
    const probes = [{ kind: 'connect', target: `localhost:${port}` } as const];
    return { key: 'localPorts', direction, entry: port, message, probes };
  };
  for (const port of next.filter((each) => !old.includes(each))) {
    const message = `Commands can now reach whatever listens on localhost:${port}. ${wayOutThrough(port) ?? ''}`;
    yield change(port, 'widens', message.trim());
  }
  for (const port of old.filter((each) => !next.includes(each)))
    yield change(port, 'tightens', `Removes the local port ${port}.`);
}

function writes(content: PolicyContent | null, key: string): boolean {
  return content !== null && settingAt(content.settings, key) !== undefined;
}

/** The client lets users set `sandbox.limits`, and obeys lower managed sources, only while no file holds policy. */
function emptied(old: JsonObject, next: JsonObject): Change[] {
  const holds = (settings: JsonObject): boolean => Object.values(settings).some((value) => value !== null);
  if (!holds(old) || holds(next)) return [];
  return [
    { key: 'settings', direction: 'widens', message: 'No setting is left, so devices count as unmanaged.' },
  ];
}
