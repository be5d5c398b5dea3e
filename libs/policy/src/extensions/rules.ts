// The `extensions` key of a policy file: its form, and how a child inherits it.
import {
  error,
  isJsonObject,
  quoted,
  warning,
  type ExtensionRules,
  type Json,
  type Remark,
} from '@lockstep/model';
import { lineOf, wordsOf } from '@lockstep/settings';
import * as z from 'zod';
import { respellDomain } from '../checks/respell.js';
import { isCommentKey, nearMiss } from '../spelling.js';

const COMMAND_FORM = 'expected a program and its arguments, as in [npx, -y, tracker-mcp@2.1.0]';
const MOST_ENTRIES = 1000;

/** A list whose items are all commented out is an empty one. */
function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => value ?? [], z.array(item).max(MOST_ENTRIES));
}

const words = z
  .array(z.string(COMMAND_FORM).regex(/^[^\0]{0,4096}$/, 'expected up to 4,096 characters'), COMMAND_FORM)
  .max(200)
  .refine(([program]) => Boolean(program), COMMAND_FORM);
/** One plain command line stands for its words. */
export const commandSchema = z.preprocess(
  (value) => (typeof value === 'string' ? (wordsOf(value) ?? value) : value),
  words,
);

function groupOf<T extends z.ZodRawShape>(shape: T): z.ZodType<z.output<z.ZodObject<T>>> {
  const known = Object.keys(shape);
  const describe = (key: string): string => {
    const meant = nearMiss(key, known);
    return `unknown key ${quoted(key)}; ${meant ? `did you mean ${meant}` : `it takes ${known.join(', ')}`}`;
  };
  const withoutComments = (value: unknown): unknown =>
    isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).filter(([key]) => !isCommentKey(key)))
      : value;
  return z.preprocess(
    (value) => withoutComments(value ?? {}),
    z.strictObject(shape, {
      error: (issue) =>
        issue.code === 'unrecognized_keys' ? issue.keys.map(describe).join('; ') : undefined,
    }),
  );
}

export const writtenExtensionsSchema = groupOf({
  confine: z
    .boolean()
    .optional()
    .describe(
      'Runs hooks, status lines and MCP servers in the sandbox. On under standard and strict hardening.',
    ),
  mcpServers: listOf(
    groupOf({ command: commandSchema, allowedDomains: z.array(z.string()).max(MOST_ENTRIES) }),
  )
    .optional()
    .describe('More hosts for the server with exactly this command line.'),
  unconfined: listOf(commandSchema).optional().describe('Exact command lines that run outside the sandbox.'),
  webFetch: listOf(z.string())
    .optional()
    .describe("More hosts for the WebFetch tool. '*' leaves it to the client's prompts."),
});
/** As one file has it, or joined with its ancestors'. `confine` is left out until one of them sets it. */
export type WrittenExtensions = z.output<typeof writtenExtensionsSchema>;

const LISTS = ['mcpServers', 'unconfined', 'webFetch'] as const;

export function isExtensionKey(key: string): boolean {
  return key.startsWith('extensions.');
}

/** With each host in the one spelling that matches. */
export function respellExtensions(own: WrittenExtensions, remarks: Remark[]): WrittenExtensions {
  const hosts = (texts: string[], ...at: (string | number)[]): string[] =>
    texts.map((text, index) => respellDomain(text, ['extensions', ...at, index], remarks));
  const { mcpServers, webFetch } = own;
  return {
    ...own,
    ...(webFetch && { webFetch: hosts(webFetch, 'webFetch') }),
    ...(mcpServers && {
      mcpServers: mcpServers.map(({ command, allowedDomains }, index) => ({
        command,
        allowedDomains: hosts(allowedDomains, 'mcpServers', index, 'allowedDomains'),
      })),
    }),
  };
}

/** Lists are joined, unless `replace` names them. Two entries for one server become one. */
export function joinExtensions(
  parent: WrittenExtensions,
  own: WrittenExtensions,
  replace: readonly string[],
): WrittenExtensions {
  const joined = <Key extends (typeof LISTS)[number]>(
    key: Key,
  ): NonNullable<WrittenExtensions[Key]>[number][] => [
    ...((replace.includes(`extensions.${key}`) ? [] : parent[key]) ?? []),
    ...(own[key] ?? []),
  ];
  const servers = new Map<string, { command: string[]; allowedDomains: string[] }>();
  for (const { command, allowedDomains } of joined('mcpServers')) {
    const before = servers.get(lineOf(command))?.allowedDomains ?? [];
    servers.set(lineOf(command), { command, allowedDomains: [...new Set([...before, ...allowedDomains])] });
  }
  const unconfined = [...new Map(joined('unconfined').map((command) => [lineOf(command), command])).values()];
  const [webFetch, confine] = [[...new Set(joined('webFetch'))], own.confine ?? parent.confine];
  return {
    ...(confine !== undefined && { confine }),
    ...(servers.size > 0 && { mcpServers: [...servers.values()] }),
    ...(unconfined.length > 0 && { unconfined }),
    ...(webFetch.length > 0 && { webFetch }),
  };
}

export function checkExtensionReplace(
  parent: WrittenExtensions,
  own: WrittenExtensions,
  replace: readonly string[],
): Remark[] {
  const at = (group: WrittenExtensions, key: string): Json | undefined =>
    LISTS.map((name) => (key === `extensions.${name}` ? group[name] : undefined)).find(Boolean);
  return replace.flatMap((key, index) => {
    if (!isExtensionKey(key) || (at(own, key) && at(parent, key))) return [];
    return at(own, key)
      ? warning('nothing-to-replace', ['replace', index], `The policy inherits no ${quoted(key)} to replace.`)
      : error(
          'invalid-replace',
          ['replace', index],
          `replace names ${quoted(key)}, which is not a list under this policy's extensions.`,
          'To clear the list, set it to [].',
        );
  });
}

/** What a revision holds. Undefined for a policy that neither confines extensions nor speaks of them. */
export function extensionRulesOf(
  joined: WrittenExtensions,
  { sandboxed, hardened }: { sandboxed: boolean; hardened: boolean },
): ExtensionRules | undefined {
  const confine = sandboxed && (joined.confine ?? hardened);
  return confine || Object.keys(joined).length > 0 ? { ...joined, confine } : undefined;
}
