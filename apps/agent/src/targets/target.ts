// What the agent needs from each coding agent that a policy can bind. The pure half, which checks, renders and
// evaluates a policy, is in libs/targets.
import type {
  Availability,
  Finding,
  JsonObject,
  Platform,
  PolicyContent,
  TargetReport,
} from '@lockstep/model';
import type { Explanation, ExtensionProbe, Gap, Probe } from '@lockstep/targets';
import type { Monitoring } from '@lockstep/trust';
import type { Account } from '../host/accounts.js';
import { DiskFiles, type Files } from '../host/files.js';
import type { Drift } from '../host/kept-file.js';
import { Root } from '../host/root.js';
import type { Ledger } from '../state/ledger.js';

export interface DeviceTarget {
  /** The managed file that holds the policy, as an inside path. */
  file: string;
  /** Every file that `keep` writes. The daemon watches them, and repairs a change at once. */
  keptFiles: readonly string[];
  /** Installs or repairs the files. It reports a failure through the installer, and does not throw. */
  keep(installer: Installer, policy: PolicyContent): void | Promise<void>;
  /** Removes what the agent wrote and nothing else. Returns whether `file` was removed. */
  remove(root: Root, owned: OwnedFiles): boolean;
}

/**
 * A target that a policy binds only by listing it. Its result is one entry of a report's `runtimes`, whereas Claude
 * Code's scan gives the report's own locks, findings and extensions.
 */
export interface OptionalTarget extends DeviceTarget {
  /** The program's name, as `status` heads its locks. */
  clientName: string;
  /** The texts with which `file` puts the policy in force. `keep` writes the first. */
  texts(policy: PolicyContent, root: Root): [string, ...string[]];
  /** Runs in the scanner process. Import the code here, so that no other process loads it. */
  openScanner(context: ScanContext): Promise<TargetScanner>;
}

/** The agent's record of what it made. */
export interface OwnedFiles {
  /** The ledger's `written`. `keep` and `remove` update it in place. */
  written: Ledger['written'];
  /** The managed folders that enrolment made. */
  createdFolders: readonly string[];
}

/** One installation in progress. It collects what a target wrote, found changed, or could not write. */
export interface Installer extends OwnedFiles {
  root: Root;
  /** Runs `work`. If that throws, the device reports that `path` cannot be written, and the installation goes on. */
  attempt: (path: string, work: () => void) => void;
  /** Records that `path` cannot be written, and returns the sentence that says so. */
  fail: (path: string, error: unknown) => string;
  /** Makes a file hold `content`. A change since the agent wrote it is tampering, with the code that `codeOf` gives. */
  keepFile: (path: string, content: string | Buffer, options?: KeepOptions) => void;
  /** Records tampering. `what` is continued by ", and has been restored." */
  tampered: (code: string, what: string) => void;
  /** Writes the public copy of the policy now, for a target that runs a program which reads it. */
  keepPublicState: () => void;
}

export interface KeepOptions {
  mode?: number;
  /** Default: `state-tampered`. */
  codeOf?: (drift: Drift) => string;
}

export interface ScanContext {
  root: Root;
  /** The disk, with the scanner's own rights. */
  files: Files;
  /** The policy's settings as their author wrote them, with the live exceptions. */
  settings: JsonObject;
  /** The agent's own folders that hardening denies too. */
  hidden?: readonly string[];
  learn?: true | undefined;
  platform: Platform;
  /** Whether a sandbox can start on this machine. */
  sandbox: Availability;
  /** What the scan could not read, as far as it concerns every target. */
  gaps: readonly Gap[];
}

/**
 * Reads the device once, and then each account. It also finds the installed clients.
 * The methods run with the account's own rights, so they must be synchronous.
 */
export interface TargetScanner {
  device: TargetReport;
  /** `findings` join the account's own in a report. */
  account(files: DiskFiles, account: Account): TargetReport & { findings?: Finding[] };
  /** What a command of this account would meet in `project`. */
  explain(files: DiskFiles, account: Account, project: string, probe: Probe | ExtensionProbe): Explanation;
  /**
   * For a scanner that was opened with a monitored revision's settings: which of the account's own would stop.
   * `today` are the settings in force, or null where the policy in force does not bind this target.
   */
  compare(
    files: DiskFiles,
    account: Account,
    today: JsonObject | null,
  ): Pick<Monitoring, 'stopped' | 'unjudged'>;
}
