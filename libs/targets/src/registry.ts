// Where a target is registered. The compiler asks for an entry for each name in the list in libs/model.
// This file loads every check and diff, so the agent's `run` and hooks import single functions instead.
import {
  DEFAULT_TARGET,
  optionalTargetsOf,
  type OptionalTargetName,
  type PolicyContent,
  type TargetName,
} from '@lockstep/model';
import { claudeCode } from './claude-code/target.js';
import { codex } from './codex/target.js';
import type { Explanation, ExtensionProbe, Probe } from './probe.js';
import { srt } from './srt/target.js';
import type { SampleMachine, SandboxTarget, Target } from './target.js';

export const TARGETS: Record<TargetName, Target> = { 'claude-code': claudeCode, codex };

export const SANDBOX_TARGETS = { srt } satisfies Record<string, SandboxTarget>;

/** The default target's answer. `runtimes` has those of the policy's other targets, if it has any. */
export interface Explanations extends Explanation {
  runtimes?: Partial<Record<OptionalTargetName, Explanation>>;
}

export function explainOnSample(
  content: PolicyContent,
  machine: SampleMachine,
  probe: Probe | ExtensionProbe,
): Explanations {
  const ask = (name: TargetName): Explanation => TARGETS[name].evaluate(content, machine).explain(probe);
  const others = optionalTargetsOf(content).map((name) => [name, ask(name)] as const);
  return { ...ask(DEFAULT_TARGET), ...(others.length > 0 && { runtimes: Object.fromEntries(others) }) };
}
