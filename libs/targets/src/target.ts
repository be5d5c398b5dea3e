// What Lockstep needs from each coding agent that a policy can bind. All of it is pure: the half that reads and
// writes a device is in apps/agent/src/targets. `registry.ts` lists the implementations.
import type {
  Availability,
  Client,
  JsonObject,
  LockName,
  Locks,
  Platform,
  PolicyChange,
  PolicyContent,
  Remark,
} from '@lockstep/model';
import type { Explanation, ExtensionProbe, Probe } from './probe.js';

export interface Target {
  /** What is wrong with a policy's settings for this target, or would work otherwise than it reads. */
  check(settings: JsonObject): Iterable<Remark>;
  /**
   * What changes for this target between two policies that both bind it; `before` is null for a new policy.
   * It must list everything that may widen. It may leave out what the default target's diff always lists.
   */
  diff(before: PolicyContent | null, after: PolicyContent, options?: DiffOptions): Change[];
  /** The managed file, byte for byte. */
  render(content: PolicyContent): string;
  /** Tries a policy with no real device: policy tests, plans and "would allow" all go by this. */
  evaluate(content: PolicyContent, machine: SampleMachine): Evaluator;
}

export interface DiffOptions {
  /** False skips the search for examples, which is most of the work and alters no change's direction. */
  examples?: boolean;
}

export interface Evaluator {
  locks(): Locks;
  /** Where the target cannot express a rule, or a user's choice decides, the outcome is `unknown` with the reason. */
  explain(probe: Probe | ExtensionProbe): Explanation;
}

/**
 * A sandbox that Lockstep drives itself. No policy lists it and it has no locks. It takes its rules from the default
 * target's settings, so that target's checks and diff cover it.
 */
export interface SandboxTarget extends Pick<Target, 'render'> {
  evaluate(content: PolicyContent, machine: SampleMachine): Pick<Evaluator, 'explain'>;
}

/** A machine on which the policy is installed, and whose one user has no settings of their own. */
export interface SampleMachine {
  platform: Platform;
  /** Default: available. */
  sandbox?: Availability | undefined;
  /** The target's installed copies. Default: one of a version that the policy admits. */
  clients?: Client[] | undefined;
}

/** Stands for the managed file of a sample machine. */
export const SAMPLE_FILE = 'the policy';

export function sampleFolders(platform: Platform): { home: string; project: string } {
  const home = platform === 'macos' ? '/Users/user' : '/home/user';
  return { home, project: `${home}/project` };
}

/** One line of a policy diff. The differ fills in what is left out. */
export type Change = Pick<PolicyChange, 'key' | 'direction' | 'message'> & Partial<PolicyChange>;

const DIRECTIONS = ['widens', 'tightens', 'same'];

export function wideningFirst<T extends Change>(changes: readonly T[]): T[] {
  return changes.toSorted((a, b) => DIRECTIONS.indexOf(a.direction) - DIRECTIONS.indexOf(b.direction));
}

/** Something that the scan could not look at. A settings file that it left unread is an `unscanned` source. */
export interface Gap {
  file: string;
  /** Completes "Lockstep did not read it, because ...". */
  reason: string;
  /** What ends the doubt, as a sentence. Default: make the file readable and of ordinary size. */
  fix?: string;
  /** The locks that it leaves unknown. Default: all; for a user's gap, all but `failIfUnavailable`. */
  locks?: LockName[];
}
