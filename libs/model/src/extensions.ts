// Extensions are what the client starts other than shell commands: hooks, MCP servers, language servers and the like.
// This file has what a policy says of them, and what a scan reports.
import * as z from 'zod';
import { scopeSchema } from './finding.js';

const texts = z.array(z.string());

/** A policy's `extensions`, joined with its ancestors'. An empty list is left out, so that it is in no digest. */
export const extensionRulesSchema = z.object({
  confine: z.boolean(),
  /** More hosts for the server with exactly this command line. */
  mcpServers: z.array(z.object({ command: texts, allowedDomains: texts })).optional(),
  /** Command lines that run as they are. */
  unconfined: z.array(texts).optional(),
  /** More hosts for the WebFetch tool. `*` leaves it to the client's prompts. */
  webFetch: texts.optional(),
});
export type ExtensionRules = z.infer<typeof extensionRulesSchema>;

/** What a revision that confines extensions requires of an agent, and what a report lists if its agent has it. */
export const EXTENSIONS_FEATURE = 'extensions';

export const EXTENSION_KINDS = [
  'mcp',
  'hook',
  'status-line',
  'lsp',
  'monitor',
  'helper',
  'plugin',
  'skill',
] as const;
export type ExtensionKind = (typeof EXTENSION_KINDS)[number];

/** Worst first. `confined` also stands for one that starts nothing of its own, such as a skill that is only text. */
export const EXTENSION_STATES = ['unconfined', 'confined', 'blocked'] as const;
export type ExtensionState = (typeof EXTENSION_STATES)[number];

/**
 * How the client starts it, the hardest to confine first.
 * - `direct`: as a program or a module, which the launcher never sees.
 * - `remote`: as a connection of the client's own.
 * - `shell`: as a command line, through the launcher.
 * - `http`: as a request through the sandbox's proxy.
 * - `nothing`: it runs no program of its own.
 */
export const EXTENSION_STARTS = ['direct', 'remote', 'shell', 'http', 'nothing'] as const;

export const MAX_EXTENSION_TEXT = 200;
const label = z.string().max(MAX_EXTENSION_TEXT);

/** One extension that a scan found. It holds names and programs, and never an argument, a URL's path or a variable. */
export const extensionSchema = z.object({
  /** One of `EXTENSION_KINDS`, or a kind that a newer agent knows. */
  kind: label,
  /** A server's, plugin's or skill's own name. A hook goes by its event and program, as in `PostToolUse: prettier`. */
  name: label,
  /** The program's name, or for `http` and `remote` the `HOST:PORT`. Null where there is none, or it cannot be told. */
  program: label.nullable(),
  start: z.enum(EXTENSION_STARTS),
  /** The plugin that brings it, as `NAME@MARKETPLACE`. A plugin names itself here. */
  plugin: label.optional(),
  user: z.string(),
  scope: scopeSchema,
  /** The first file that declares it. The same extension in another of the user's projects is not listed again. */
  file: z.string(),
  state: z.enum(EXTENSION_STATES),
  /** It is unconfined because the policy says so, or because only its user can set it. It then breaks no lock. */
  permitted: z.literal(true).optional(),
});
export type Extension = z.infer<typeof extensionSchema>;

/** An extension whose state another revision would change. */
export const extensionChangeSchema = extensionSchema
  .pick({ kind: true, name: true, program: true, user: true, file: true })
  .extend({ to: z.enum(['confined', 'blocked']) });
export type ExtensionChange = z.infer<typeof extensionChangeSchema>;

/** Null unless a revision would newly confine or block it. */
export function changeOf(extension: Extension, then: ExtensionState): ExtensionChange | null {
  const { kind, name, program, user, file, state } = extension;
  const isStricter = EXTENSION_STATES.indexOf(then) > EXTENSION_STATES.indexOf(state);
  return isStricter && then !== 'unconfined' ? { kind, name, program, user, file, to: then } : null;
}
