// Where a target's device side is registered. The compiler asks for an entry for each name in libs/model's list.
import {
  OPTIONAL_TARGETS,
  optionalTargetsOf,
  type OptionalTargetName,
  type PolicyContent,
  type Runtimes,
  type TargetReport,
} from '@lockstep/model';
import { codex } from './codex/target.js';
import type { OptionalTarget, ScanContext, TargetScanner } from './target.js';

export const DEVICE_TARGETS: Record<OptionalTargetName, OptionalTarget> = { codex };

/** Every optional target, whether or not the policy lists it. */
export const ALL_OPTIONAL_TARGETS = OPTIONAL_TARGETS.map((name) => ({ name, ...DEVICE_TARGETS[name] }));

export function isListed(name: OptionalTargetName, policy: PolicyContent): boolean {
  return optionalTargetsOf(policy).includes(name);
}

export function openScanners(
  names: readonly OptionalTargetName[],
  context: ScanContext,
): Promise<{ name: OptionalTargetName; scanner: TargetScanner }[]> {
  return Promise.all(
    names.map(async (name) => ({ name, scanner: await DEVICE_TARGETS[name].openScanner(context) })),
  );
}

/** A report's `runtimes` with each entry replaced. */
export function mapRuntimes(
  runtimes: Runtimes | undefined,
  change: (report: TargetReport, name: OptionalTargetName) => TargetReport,
): Runtimes {
  return Object.fromEntries(
    OPTIONAL_TARGETS.flatMap((name) => (runtimes?.[name] ? [[name, change(runtimes[name], name)]] : [])),
  );
}
