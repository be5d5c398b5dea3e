// Keeps secrets out of a bundle: by place in a policy, and by value or shape in whatever a runtime printed.
import { isJsonObject, type Json, type JsonObject, type PolicyContent } from '@lockstep/model';
import type { ShownPolicy } from '../matrix/matrix.js';
import { digestOfValue } from '../evidence/transcript.js';

export const WITHHELD = 'WITHHELD';
/** Only these keep their text. Any other key may hold a variable, a header or a command line. */
const SHOWN_KEYS = /^(sandbox|permissions|required(Min|Max)imumVersion|managedSourcesBehavior)$/;
const SECRET_NAME = /token|secret|key|pass|credential|auth|cookie/i;
const SHORTEST_SECRET = 6;
const TOKEN_SHAPES = [
  /\b(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|npm_\w{30,}|A[KS]IA[A-Z\d]{16})/g,
  /\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{8,}/g,
  /(?<=:\/\/)[^\s/:@]{1,200}:[^\s/@]{1,500}(?=@)/g,
  /(?<=(?:token|secret|password|api[_-]?key)=)[\w.~+/-]{6,}/gi,
];

function mapLeaves(value: Json, each: (leaf: string | number) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, each));
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, each)]));
  return typeof value === 'string' || typeof value === 'number' ? each(value) : value;
}

function replacing(values: readonly string[]): (text: string) => string {
  const spellings = values
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), Buffer.from(value).toString('base64')]);
  const secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) =>
    [...secrets, ...TOKEN_SHAPES].reduce<string>((rest, secret) => rest.replaceAll(secret, WITHHELD), text);
}

/** A variable's value is a secret wherever else it stands if its name says so, and it is not just a path. */
function namedSecrets(variables: Record<string, unknown>): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    typeof value === 'string' && SECRET_NAME.test(name) && !/^[/~]/.test(value) ? [value] : [],
  );
}

/** A test's `extension`, which a compiled policy holds as a list of words. */
const wordsIn = (line: Json | undefined): Json[] => (Array.isArray(line) ? line : []);

/** Depends on the policy alone, so whoever holds the policy can check what a bundle shows of it. */
export function showPolicy(content: PolicyContent): ShownPolicy {
  const { env } = content.settings;
  const scrub = replacing(namedSecrets(isJsonObject(env) ? env : {}));
  const scrubbed = <T extends Json>(value: T): T =>
    mapLeaves(value, (leaf) => (typeof leaf === 'string' ? scrub(leaf) : leaf)) as T;
  const settings: JsonObject = Object.fromEntries(
    Object.entries(content.settings).map(([key, value]) => [
      key,
      SHOWN_KEYS.test(key) ? scrubbed(value) : mapLeaves(value, (leaf) => (leaf === '' ? '' : WITHHELD)),
    ]),
  );
  const additions = content.additions.map(({ value, cause, ...rest }) => ({
    ...rest,
    value: scrubbed(value),
    cause: { ...cause, value: scrubbed(cause.value) },
  }));
  // Any argument of an extension may be a secret, so only its program is shown.
  const programOnly = (words: readonly Json[]): string[] =>
    words.map((word, index) => (index === 0 && typeof word === 'string' ? scrub(word) : WITHHELD));
  const tests = scrubbed(content.tests).map((test) =>
    test.extension === undefined ? test : { ...test, extension: programOnly(wordsIn(test.extension)) },
  );
  const { mcpServers, unconfined } = content.extensions ?? {};
  const extensions = content.extensions && {
    ...scrubbed(content.extensions),
    ...(mcpServers && {
      mcpServers: mcpServers.map((each) => ({ ...scrubbed(each), command: programOnly(each.command) })),
    }),
    ...(unconfined && { unconfined: unconfined.map(programOnly) }),
  };
  const shown = { ...content, settings, additions, tests, ...(extensions && { extensions }) };
  return { name: content.name, digest: digestOfValue(content), content: shown };
}

/** For a runtime's messages. Takes out all that `showPolicy` withholds, and the environment's secrets. */
export function scrubber(
  policies: readonly (PolicyContent | null)[],
  environment: NodeJS.ProcessEnv,
): (text: string) => string {
  const values = namedSecrets(environment);
  for (const [key, value] of policies.flatMap((content) => Object.entries(content?.settings ?? {}))) {
    if (!SHOWN_KEYS.test(key)) mapLeaves(value, (leaf) => values.push(String(leaf)));
  }
  for (const { extensions, tests } of policies.filter((content) => content !== null)) {
    const lines = [
      ...(extensions?.mcpServers ?? []).map(({ command }) => command),
      ...(extensions?.unconfined ?? []),
      ...tests.map(({ extension }) => wordsIn(extension)),
    ];
    values.push(...lines.flatMap((words) => words.slice(1).map(String)));
  }
  return replacing(values);
}
