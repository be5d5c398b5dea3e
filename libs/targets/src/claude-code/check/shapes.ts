// Values outside `sandbox` that the client cannot use, such as a hook or a marketplace in the wrong shape. These are
// warnings, since a newer client may take a shape that this one does not.
import { dotted, isJsonObject, quoted, warning, type JsonObject, type Remark } from '@lockstep/model';
import { scalarTypeOf, settingAt, settingFor } from '@lockstep/settings';
import { HOOK_EVENTS, losesHooks, shapeFaults } from '../sources/shapes.js';

export function* checkShapes(settings: JsonObject): Generator<Remark> {
  yield* checkEvents(settings);
  const hooksAreLost = losesHooks(settings);
  const faults = shapeFaults(settings).filter(({ key }) => !hasWrongType(settings, key));
  const misplaced = new Set([
    ...HOOK_EVENTS.filter((event) => event in settings),
    ...faults.flatMap(({ key, path: [top = 'hooks'] }) => (key === 'hooks' && top !== 'hooks' ? [top] : [])),
  ]);
  for (const top of misplaced) {
    const message = `The client runs no hook under ${quoted(String(top))}.`;
    yield warning('misplaced-key', [top], message, 'Put each event directly under hooks.');
  }
  for (const { path, key, expected, lower } of faults) {
    if (key === 'hooks' && path[0] !== 'hooks') continue;
    const costsAll = hooksAreLost && path[0] === 'hooks' && lower !== 'drops-entry';
    const cost = costsAll ? " That stops all the policy's hooks, and Lockstep's check of WebFetch." : '';
    const message = `${quoted(dotted(path))} is in the wrong shape, so the client cannot use it.${cost}`;
    yield warning('wrong-shape', path, message, `It must be ${expected}.`);
  }
}

function* checkEvents({ hooks }: JsonObject): Generator<Remark> {
  for (const [name, list] of Object.entries(isJsonObject(hooks) ? hooks : {})) {
    if (HOOK_EVENTS.includes(name) || name === 'hooks' || !Array.isArray(list)) continue;
    const meant = HOOK_EVENTS.find(
      (event) => event.toLowerCase() === name.toLowerCase().replace(/[-_ ]/g, ''),
    );
    const fix = meant ? `Write ${meant}.` : 'Name an event, such as PreToolUse, PostToolUse or SessionStart.';
    yield warning(
      'misspelt-key',
      ['hooks', name],
      `The client has no event ${quoted(name)}, so these hooks never run.`,
      fix,
    );
  }
}

/** The check of the file's own types has reported these. */
function hasWrongType(settings: JsonObject, key: string): boolean {
  const [value, scalar] = [settingAt(settings, key), scalarTypeOf(key)];
  return (
    settingFor(key)?.schema.safeParse(value).success === false ||
    (scalar !== undefined && typeof value !== scalar)
  );
}
