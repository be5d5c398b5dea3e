// The coding agents that a policy is installed for, and how those beside Claude Code stand on a device.
import * as z from 'zod';
import { locksSchema } from './locks.js';
import { clientSchema } from './survey.js';

export const TARGETS = ['claude-code', 'codex'] as const;
export type Target = (typeof TARGETS)[number];

export function targetsCodex({ targets }: { targets?: readonly Target[] }): boolean {
  return targets?.includes('codex') === true;
}

export const codexStandingSchema = z.object({
  locks: locksSchema,
  /** `foreign`: someone else's file is there. `changed`: Lockstep's own differs from the policy. */
  file: z.object({
    path: z.string(),
    state: z.enum(['installed', 'changed', 'foreign', 'missing', 'unknown']),
  }),
  clients: z.array(clientSchema),
});
export type CodexStanding = z.infer<typeof codexStandingSchema>;

/** Each is present while the device's policy targets it. */
export const runtimesSchema = z.object({ codex: codexStandingSchema.optional() });
export type Runtimes = z.infer<typeof runtimesSchema>;
