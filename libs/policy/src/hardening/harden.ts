import {
  isJsonObject,
  note,
  quoted,
  valueAt,
  warning,
  type Addition,
  type Hardening,
  type JsonObject,
  type Remark,
} from '@lockstep/model';
import {
  ASK_FOR_GIT,
  BLOCK_WRITES,
  denialsOf,
  entriesIn,
  isOn,
  PINS,
  READ_LOCK,
  RULES,
  SANDBOX,
  sandboxRuleOf,
  SEALS,
  settingAt,
  type Denial,
} from '@lockstep/settings';
import { openToReadTool, readToolWarnings } from '../checks/read-tool.js';
import { pathAdditions } from './denied-paths.js';

/** What the locks need beside the authored settings. A value that the author wrote is left, with a warning. */
export function harden(settings: JsonObject, level: Hardening): { additions: Addition[]; remarks: Remark[] } {
  const sandboxed = isOn(settings, SANDBOX);
  const denials = sandboxed ? denialsOf(settings) : [];
  const isCalledFor = ({ cause }: { cause: string }): boolean =>
    cause === 'strict' ? level === 'strict' : level !== 'none' && sandboxed && isOn(settings, cause);
  const additions: Addition[] = [];
  const remarks: Remark[] = [];
  for (const pin of PINS.filter(isCalledFor)) {
    const { rule, key, cause: switched, otherwise, anyValue, alias } = pin;
    const [path, value] = [key.split('.'), pin.valueFor?.(settings) ?? pin.value];
    const written = settingAt(settings, alias !== undefined && alias in settings ? alias : key);
    const cause =
      switched === 'strict' ? { key: 'hardening', value: 'strict' } : { key: switched, value: true };
    if (written === undefined) additions.push({ op: 'set', path, value, rule, cause });
    else if (!anyValue && written !== value) {
      const message = `The value written here wins over hardening's ${JSON.stringify(value)}, without which ${otherwise}.`;
      remarks.push(warning('hardening-overridden', path, message, 'Remove the key, unless that is meant.'));
    }
  }
  remarks.push(...unlistedMarketplaces(settings, additions), ...editRulesOutside(settings, additions));
  const forPaths = pathAdditions(settings, denials);
  if (level === 'none') return { additions, remarks: unhardened(settings, denials, forPaths) };
  return {
    additions: [...additions, ...(sandboxed ? askForGit(settings) : []), ...forPaths],
    remarks: [...remarks, ...leftOpen(settings, denials)],
  };
}

/** The client asks before its file tools write in `.git`, except in bypass mode. This rule makes it ask there too. */
function askForGit(settings: JsonObject): Addition[] {
  if (entriesIn(settings, 'permissions.ask').some(({ text }) => text === ASK_FOR_GIT)) return [];
  const cause = { key: SANDBOX, value: true };
  return [{ op: 'append', path: ['permissions', 'ask'], value: ASK_FOR_GIT, rule: 'ask-for-git', cause }];
}

/** No allow rule lifts the block of writes outside the working folders, not even the policy's own. */
function editRulesOutside(settings: JsonObject, additions: readonly Addition[]): Remark[] {
  if (!additions.some(({ path }) => path.join('.') === BLOCK_WRITES)) return [];
  return entriesIn(settings, 'permissions.allow').flatMap(({ at, text }) => {
    const rule = sandboxRuleOf(text);
    if (rule?.kind !== 'write' || !/^(~|\/\/)/.test(rule.path)) return [];
    const message = `Outside the working folders, ${quoted(text)} opens the path to commands only: hardening sets ${BLOCK_WRITES}.`;
    const fix = 'For the file tools too, list the folder under permissions.additionalDirectories.';
    return [note('file-tools-kept-inside', at, message, fix)];
  });
}

/** The policy's own plugins load only from a marketplace that hardening's list names. */
function unlistedMarketplaces(settings: JsonObject, additions: readonly Addition[]): Remark[] {
  if (!additions.some(({ rule }) => rule === 'list-marketplaces')) return [];
  const { enabledPlugins, extraKnownMarketplaces, additionalMarketplaces } = settings;
  return Object.entries(isJsonObject(enabledPlugins) ? enabledPlugins : {}).flatMap(([plugin, enabled]) => {
    const marketplace = plugin.split('@').at(-1) ?? '';
    const isDeclared = valueAt(extraKnownMarketplaces ?? additionalMarketplaces, [marketplace]) !== undefined;
    if (enabled !== true || isDeclared || marketplace === 'builtin') return [];
    const message = `${quoted(plugin)} will not load: under strict, only the policy's own marketplaces count.`;
    const fix = `Declare ${quoted(marketplace)} under extraKnownMarketplaces.`;
    return [warning('never-applies', ['enabledPlugins', plugin], message, fix)];
  });
}

/** Why an addition is made, in words. */
export function explainAddition({ rule }: Addition): string {
  const otherwise = PINS.find((pin) => pin.rule === rule)?.otherwise ?? PATH_RULES.get(rule);
  return otherwise === undefined ? `Added by the rule ${rule}.` : `Otherwise ${otherwise}.`;
}

const PATH_RULES = new Map([
  ['deny-commands', 'the path is missing from the one deny list that every sandbox reads'],
  ['seal-path', "a user's allowWrite or additionalDirectories makes the path readable again"],
  ['deny-read-tool', 'the Read tool, which is not sandboxed, can read the path'],
  [
    'ask-for-git',
    "the file tools can write git's hooks and settings in bypass mode, and those run outside the sandbox",
  ],
]);

/** The denied paths that hardening could not give every form. */
function leftOpen(settings: JsonObject, denials: readonly Denial[]): Remark[] {
  const written = new Set(denials.map(({ key, pattern }) => `${key} ${pattern.path}`));
  const readable = new Set(openToReadTool(denials));
  return denials.flatMap((denial) => {
    const { at, key, text, pattern, obstacle } = denial;
    const reopenable = isOn(settings, READ_LOCK) && !written.has(`${SEALS} ${pattern.path}`);
    const gaps = [
      ...(obstacle && readable.has(denial) ? ['the Read tool can still read it'] : []),
      ...(reopenable && (obstacle || pattern.glob)
        ? ["a user's write grant inside it makes that part readable"]
        : []),
    ];
    if (gaps.length === 0 || (key === RULES && pattern.glob)) return [];
    let why = 'it has a wildcard';
    if (obstacle?.kind === 'projects') why = 'projects are likely to lie under it';
    if (obstacle?.kind === 'carve-out') why = `the policy opens ${quoted(obstacle.by.text)} inside it`;
    const message = `${quoted(text)} cannot be closed for good, because ${why}: ${gaps.join(', and ')}.`;
    const fix = `Deny the secret files and folders inside it by name too, or list it under ${SEALS} to close all of it.`;
    return [warning('path-not-sealed', at, message, fix)];
  });
}

/** What `hardening: none` leaves open. */
function unhardened(
  settings: JsonObject,
  denials: readonly Denial[],
  forPaths: readonly Addition[],
): Remark[] {
  const fix = 'Use hardening: standard, in a policy with a settings key';
  const ruleFor = new Map(
    forPaths.filter(({ rule }) => rule === 'deny-read-tool').map(({ cause, value }) => [cause.value, value]),
  );
  const readable = readToolWarnings(openToReadTool(denials), ({ item, obstacle }) =>
    obstacle ? undefined : (ruleFor.get(item) as string | undefined),
  );
  const missing = PINS.filter(
    ({ key, cause }) => cause === SANDBOX && settingAt(settings, key) === undefined,
  );
  if (!isOn(settings, SANDBOX) || missing.length === 0) return readable;
  const message = `With no hardening, users' own settings can weaken or leave the sandbox: ${missing.length} keys that prevent it are not set.`;
  return [note('not-hardened', SANDBOX.split('.'), message, `${fix}.`), ...readable];
}
