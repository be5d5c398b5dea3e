// The coding agents that a policy can bind, as data. The policy format, a report's `runtimes` and a revision's
// `requires` all derive from this list. What each target does is in libs/targets.
import * as z from 'zod';
import { reportedLocksSchema } from './locks.js';
import { clientSchema } from './survey.js';

/** By name. A policy's digest covers its targets in this order, so a new one goes last. */
export const TARGET_TITLES = {
  'claude-code': 'Claude Code',
  codex: 'Codex',
} as const;
export type TargetName = keyof typeof TARGET_TITLES;
export const TARGET_NAMES = Object.keys(TARGET_TITLES) as TargetName[];

/** Every policy binds it. A report's top-level `locks` are its own. */
export const DEFAULT_TARGET = 'claude-code';

/** A target that a policy binds only by listing it. Its name is also a feature that an agent must have. */
export type OptionalTargetName = Exclude<TargetName, typeof DEFAULT_TARGET>;
export const OPTIONAL_TARGETS = TARGET_NAMES.filter((name) => name !== DEFAULT_TARGET);

/** The optional targets that a policy lists, each once and in the order of `TARGET_NAMES`. */
export function optionalTargetsOf({
  targets = [],
}: {
  targets?: readonly TargetName[];
}): OptionalTargetName[] {
  return OPTIONAL_TARGETS.filter((name) => targets.includes(name));
}

export function bindsTarget(
  { targets = [] }: { targets?: readonly TargetName[] },
  name: TargetName,
): boolean {
  return name === DEFAULT_TARGET || targets.includes(name);
}

/** What a device reports of one optional target. */
export const targetReportSchema = z.object({
  locks: reportedLocksSchema,
  /** `foreign`: someone else's file is there. `changed`: Lockstep's own differs from the policy. */
  file: z.object({
    path: z.string(),
    state: z.enum(['installed', 'changed', 'foreign', 'missing', 'unknown']),
  }),
  clients: z.array(clientSchema),
});
export type TargetReport = z.infer<typeof targetReportSchema>;

/** Each is present while the device's policy targets it. */
export const runtimesSchema = z.object(
  Object.fromEntries(OPTIONAL_TARGETS.map((name) => [name, targetReportSchema.optional()])) as Record<
    OptionalTargetName,
    z.ZodOptional<typeof targetReportSchema>
  >,
);
export type Runtimes = z.infer<typeof runtimesSchema>;

/** The entries of `runtimes` as a list, for code that treats every target alike. */
export function reportedTargets(
  runtimes: Runtimes = {},
): (TargetReport & { name: OptionalTargetName; title: string })[] {
  return OPTIONAL_TARGETS.flatMap((name) => {
    const report = runtimes[name];
    return report ? [{ ...report, name, title: TARGET_TITLES[name] }] : [];
  });
}
