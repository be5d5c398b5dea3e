import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import { append, set, type Draft, type DraftFile } from './draft.js';

const WRONG: Json[] = [null, null, 'true', 'false', 'yes', 0, 1, true, [], {}, [7], [null]];
const MISPLACED: [string, Json][] = [
  ['enabled', false],
  ['sandbox.allowManagedDomainsOnly', true],
  ['sandbox.allowedDomains', ['*']],
  ['sandbox.denyRead', ['/srv', '~/work']],
  ['network.allowedDomains', ['*']],
  ['sandbox.network.excludedCommands', ['*']],
  ['sandbox.filesystem.denyread', ['/srv', '~/work']],
  ['Sandbox.enabled', false],
  ['sandbox.permissions.allow', ['WebFetch(domain:*)']],
];

/** Settings beside `sandbox`, each with a right value. The client is strict about some, and lenient about others. */
const UNRELATED: [string, Json][] = [
  ['model', 'sonnet'],
  ['theme', 'dark'],
  ['verbose', false],
  ['cleanupPeriodDays', 30],
  ['includeCoAuthoredBy', false],
  ['effortLevel', 'low'],
  ['editorMode', 'vim'],
  ['enableAllProjectMcpServers', false],
  ['companyAnnouncements', ['Hello']],
  ['env', { TEAM: 'web' }],
  ['env.TEAM', 'web'],
  ['attribution.commit', ''],
  ['statusLine', { type: 'command', command: 'true' }],
  ['enabledPlugins', { 'lint@team': false }],
  ['extraKnownMarketplaces', {}],
  ['deniedMcpServers', [{ serverName: 'wiki' }]],
  ['permissions.defaultMode', 'default'],
  ['hooks', {}],
  ['hooks.PreToolUse', [{ matcher: 'Edit', hooks: [] }]],
  ['hooks.Stop', [{ hooks: [] }]],
];

/** Sets something that has nothing to do with the sandbox, mostly to a wrong type. */
export function addUnrelated(draft: Draft): void {
  const { dice } = draft;
  const [key, right] = dice.pick(UNRELATED);
  const wrong = dice.chance(20) ? [right] : dice.pick([...WRONG, [{ matcher: 'Edit', command: 'true' }]]);
  set(draft.file(15), key, dice.chance(15) ? right : wrong);
}

/** Every dotted key in the settings, with its value. */
function keysOf(settings: JsonObject): [string, Json][] {
  return Object.entries(settings).flatMap(([name, value]): [string, Json][] => [
    [name, value],
    ...(isJsonObject(value) ? keysOf(value) : []).map(([key, leaf]): [string, Json] => [
      `${name}.${key}`,
      leaf,
    ]),
  ]);
}

/** Spoils one file as a person might. */
export function addFault(draft: Draft): void {
  const { dice } = draft;
  const file = draft.file(50);
  const keys = keysOf(file.settings);
  if (keys.length === 0 || dice.chance(15)) return set(file, ...dice.pick(MISPLACED));
  if (dice.chance(18)) return spoilText(draft, file);
  const [key, value] = dice.pick(keys);
  if (!Array.isArray(value) || dice.chance(40)) return set(file, key, dice.pick(WRONG));
  if (dice.chance(60)) append(file, key, dice.pick(WRONG));
  else set(file, key, value[0] ?? null);
}

function spoilText({ dice }: Draft, file: DraftFile): void {
  const json = JSON.stringify(file.settings);
  const malformed = [json.slice(0, -1), `${json.slice(0, -1)},}`, `// note\n${json}`, `[${json}]`, 'null'];
  file.text = dice.pick([...malformed, '', ' \n', `\uFEFF${json}`]);
}
