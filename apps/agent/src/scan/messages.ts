// What passes between the agent and its scanner. Nothing that the scanner sends holds a user's secret.
import type {
  OptionalTargetName,
  Availability,
  Client,
  Distribution,
  JsonObject,
  Runtimes,
} from '@lockstep/model';
import type { DeviceSnapshot, Evaluation, Explanation, ExtensionProbe, Probe } from '@lockstep/targets';
import type { Monitoring } from '@lockstep/trust';
import type { Account } from '../host/accounts.js';
import type { Remembered } from '../state/scan-memory.js';
import type { AccountSkipped, HomeReading, Reaching } from './progress.js';

/** A policy as its optional targets take it. */
export interface OptionalPolicy {
  /** The optional targets that the policy lists. */
  targets: OptionalTargetName[];
  /** What those are judged by: the policy's settings as their author wrote them, with the live exceptions. */
  settings: JsonObject;
  learn?: true | undefined;
  /** The agent's own folders that hardening denies them too. */
  hidden: string[];
}

/** `unchanged` reuses the results whose files have not changed. `renew` reads everything. Both keep their results. */
export type ReuseMode = 'unchanged' | 'renew';

interface Job {
  root: string | undefined;
  policy: DeviceSnapshot['policy'];
  optional: OptionalPolicy;
  /** The folders on which an earlier scanner hung. They are not touched again. */
  deadMounts?: string[];
  reuse?: ReuseMode;
}

export interface SurveyJob extends Job {
  kind: 'survey';
  /** Accounts that an earlier scanner finished or died on. */
  skip: string[];
  /** Whether to say which paths a change could come from. */
  watch: boolean;
  memory?: Remembered[];
  /** The uids that have called the agent. */
  callers?: number[];
}

export interface MonitorJob extends Job {
  kind: 'monitor';
  /** The revision to judge as if it were installed in the place of `policy`. */
  monitored: NonNullable<Job['policy']>;
  monitoredOptional: OptionalPolicy;
  accounts: Account[];
}

/** Asks for the digest of an account's list of projects. */
export interface ListJob extends Pick<Job, 'root' | 'deadMounts'> {
  kind: 'list';
  account: Account;
  file: string;
}

export type ScannerJob = SurveyJob | MonitorJob | ExplainJob | ListJob;

export interface ExplainJob extends Job {
  kind: 'explain';
  probe: Probe | ExtensionProbe;
  user: string | undefined;
  project: string | undefined;
  /** The caller's working folder, when it lies inside the root. */
  workingFolder: string | null;
  /** A file, or JSON text, as the client's `--settings` takes. */
  settings: string | undefined;
}

export interface Scanned {
  evaluation: Evaluation;
  clients: Client[];
  watched: string[];
  /** The results for the optional targets. The other fields are Claude Code's. */
  runtimes?: Runtimes;
}

export interface DeviceScanned extends Scanned {
  kind: 'device';
  sandbox: Availability;
  wsl?: Distribution[];
  /** In the order in which they will be scanned. */
  accounts: Account[];
}

export interface AccountScanned extends Scanned {
  kind: 'account';
  account: Account;
  projects: number;
  omittedFindings: number;
  omittedExtensions: number;
  home?: HomeReading;
  /** To be watched too. A change to one matters only if it changes its digest. */
  lists?: WatchedList[];
  /** Added by the agent, from a `monitor` job. */
  compared?: Comparison;
}

/** A `.claude.json`. */
export interface WatchedList {
  file: string;
  /** With its links followed. */
  path: string;
  /** Of all that a scan takes from it, of where it lies, and of the account's running clients. */
  digest: string;
}

export interface ListChecked {
  kind: 'checked';
  /** Null if the list is missing, unreadable or damaged. */
  digest: string | null;
}

export type Comparison = Omit<Monitoring, 'policy' | 'targets'>;

export interface AccountCompared extends Comparison {
  kind: 'compared';
}

export interface Explained extends Explanation {
  kind: 'explained';
  user: string | null;
  project: string;
  /** `srt` is for `lockstep-agent run`, when the device has a policy. The others are the policy's optional targets. */
  runtimes: Partial<Record<'srt' | OptionalTargetName, Explanation>>;
}

export type ScannerMessage =
  | DeviceScanned
  | AccountScanned
  | AccountSkipped
  | Reaching
  | AccountCompared
  | Explained
  | ListChecked
  | { kind: 'failed'; code: string; message: string };
