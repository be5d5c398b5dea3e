import * as z from 'zod';
import { extensionSchema } from './extensions.js';

/** Whether the client's sandbox can start, with the `bwrapPath` and `socatPath` that managed settings give. */
export const availabilitySchema = z.union([
  z.object({ state: z.literal('available') }),
  /**
   * `missing`: the client notices at its start (no `bwrap` or `socat`, WSL1). `failing`: it does not, and every
   * sandboxed command fails (user namespaces are disabled). `fix` is a sentence.
   */
  z.object({
    state: z.enum(['missing', 'failing']),
    reason: z.string(),
    fix: z.string(),
    /** Bubblewrap works, and only the seccomp helper inside it does not. Codex has no such helper. */
    helperOnly: z.literal(true).optional(),
  }),
  z.object({ state: z.literal('unknown'), reason: z.string() }),
]);
export type Availability = z.infer<typeof availabilitySchema>;

export const clientSchema = z.object({
  path: z.string(),
  /** Null when it could not be found out. */
  version: z.string().nullable(),
  /** Left out for a client that every user can run. */
  user: z.string().optional(),
  /** True when the required range of versions keeps it from starting, so that it does not count. */
  stopped: z.boolean().optional(),
  /** True while a process runs a copy that is too old to judge, or of no known version. Others do not say. */
  running: z.boolean().optional(),
});
export type Client = z.infer<typeof clientSchema>;

/** A WSL distribution as Windows sees it. Only an agent inside it, as a device of its own, can judge its locks. */
export const distributionSchema = z.object({
  /** Null stands for those of an account's that could not be listed, of which there may be none. */
  name: z.string().nullable(),
  user: z.string(),
  state: z.literal('unknown'),
  reason: z.string(),
});
export type Distribution = z.infer<typeof distributionSchema>;

/** What a scan learnt of a device beside its locks and findings. It is enough to predict how a policy would fare. */
export const surveySchema = z.object({
  sandbox: availabilitySchema,
  clients: z.array(clientSchema),
  /** The managed sources that outrank the agent's file without merging with it. */
  shadowedBy: z.array(z.object({ file: z.string(), user: z.string().nullable() })),
  /** What the policy leaves outside the sandbox. It breaks no lock. */
  outside: z.array(z.object({ name: z.string(), description: z.string() })),
  /** Left out by an agent that does not look for them. */
  extensions: z.array(extensionSchema).optional(),
  /** Extensions that did not fit. Unconfined ones are the last to be left out. */
  omittedExtensions: z.number().int().optional(),
  /** On Windows alone. */
  wsl: z.array(distributionSchema).optional(),
  accounts: z.number().int(),
  projects: z.number().int(),
  /** Findings that did not fit. Those that break a lock are the last to be left out. */
  omittedFindings: z.number().int(),
});
export type Survey = z.infer<typeof surveySchema>;

const OUTSIDE_TITLES = new Map([
  ['sandbox.excludedCommands', 'excluded commands'],
  ['hooks', "the policy's hooks"],
  ['extensions.unconfined', 'unconfined extensions'],
  ['extensions.mcpServers', "MCP servers' extra hosts"],
  ['extensions.webFetch', "WebFetch's extra hosts"],
  ['plugins', "the policy's plugins"],
  ['signInHelpers', 'sign-in helpers'],
  ['shellStartup', 'shell start-up files'],
  ['processWrapper', 'a wrapper of background processes'],
]);

/** An entry of `outside` in words for a person. Any other entry is named after its setting, and keeps that name. */
export function outsideTitle({ name }: Survey['outside'][number]): string {
  return OUTSIDE_TITLES.get(name) ?? name;
}
