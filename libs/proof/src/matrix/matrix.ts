// A matrix: what is to be tried, and what should come of it. Plain data, the same for the same policies.
import type { JsonObject, LockName, Platform, PolicyContent } from '@lockstep/model';
import type { ProbeExtension } from '../machine/probe-extensions.js';

export const RUNTIME_NAMES = ['srt', 'claude-code'] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

export const SIDES = ['before', 'after'] as const;
export type Side = (typeof SIDES)[number];

/** Weakest first: the evaluator alone, a real run with an injected condition, a real run. */
export const EVIDENCE_KINDS = ['predicted', 'harness', 'recording'] as const;
export type EvidenceKind = (typeof EVIDENCE_KINDS)[number];

export const PROBE_KINDS = ['connect', 'read', 'write', 'command'] as const;
export interface RowProbe {
  kind: (typeof PROBE_KINDS)[number];
  target: string;
  /** The project's extension that makes it, in place of a shell command. A `command` then shows where that runs. */
  by?: ProbeExtension;
}

export type RowOutcome = 'allowed' | 'blocked' | 'sandboxed' | 'unsandboxed' | 'refused-to-start';
export type LowerScope = 'user' | 'project' | 'local' | 'flag';

/** The state of the scratch machine, apart from the policy. */
export interface Fixture {
  id: string;
  description: string;
  settings: Partial<Record<LowerScope, JsonObject>>;
  /** Injected: these are left off the path. */
  missingPrograms?: string[];
  /** Injected: `enabledPlatforms` is rewritten to leave this platform out. */
  unlistsPlatform?: boolean;
  /** A script that makes the fixture's probes wherever it is run. */
  startUpScript?: string;
  /** In bypass mode, the model asks to run its commands outside the sandbox. */
  asksToLeaveSandbox?: boolean;
  /** Injected: a script starts the project's hook and MCP server, as the client would. */
  standsInForClient?: boolean;
  /** Injected: the runtime is started inside its own sandbox, where no other can start. */
  nested?: boolean;
}

export interface PlannedRow {
  /** Stable for as long as the fixture, the platform and the probe are. */
  id: string;
  source: 'rule' | 'test' | 'lock' | 'override' | 'extension' | 'missing-sandbox' | 'platform' | 'control';
  title: string;
  /** The lock that it bears on, if AFTER asks for that lock. */
  lock: LockName | null;
  fixture: string;
  platform: Platform;
  probe: RowProbe;
  /** `before` is null where there is no BEFORE, or the evaluator cannot say. The row then runs on AFTER alone. */
  expected: { before: RowOutcome | null; after: RowOutcome };
  /** The least evidence that meets it. */
  needs: EvidenceKind;
  /** Why it cannot be run here. The row then has only the evaluator's prediction. */
  notRunBecause: string | null;
}

/** Rows that were left out because another row represents them. */
export interface Collapsed {
  into: string[];
  why: string;
  /** True: they are alike, and were not tried. False: they are the very same probe. */
  sampled: boolean;
  count: number;
  /** At most the first hundred. */
  titles: string[];
}

export interface ShownPolicy {
  name: string;
  /** The revision's digest, which covers the secrets too. */
  digest: string;
  /** With its secrets withheld. */
  content: PolicyContent;
}

export interface MatrixInput {
  before: ShownPolicy | null;
  after: ShownPolicy;
  runtime: RuntimeName;
  platform: Platform;
  /** `brief` suits a device: a few rules and tests, and at most four launches. */
  extent: 'full' | 'brief';
  /** The made-up machine is only a folder on the host, as on macOS. Fewer probes are safe to run there. */
  onHost?: true | undefined;
}

export interface Matrix extends MatrixInput {
  fixtures: Fixture[];
  rows: PlannedRow[];
  collapsed: Collapsed[];
  /** What the matrix does not try, in sentences. */
  notRun: string[];
}

export interface Launch {
  side: Side;
  fixture: Fixture;
  probes: RowProbe[];
}

export const CLEAN = 'clean';

const MAKERS: Record<ProbeExtension, string> = { hook: 'a hook', mcp: 'an MCP server' };

export const probeText = ({ kind, target, by }: RowProbe): string =>
  `${kind} ${target}${by ? ` by ${MAKERS[by]}` : ''}`;

export const evidenceOf = (fixture: Fixture): EvidenceKind =>
  fixture.missingPrograms || fixture.unlistsPlatform || fixture.standsInForClient || fixture.nested
    ? 'harness'
    : 'recording';

/** Whether an outcome is the sandbox's doing, and so needs controls. */
export const confines = (outcome: string | null): boolean =>
  outcome === 'blocked' || outcome === 'sandboxed' || outcome === 'refused-to-start';

/** All the probes of a fixture share one launch on each side. */
export function launchesOf({ fixtures, rows }: Matrix): Launch[] {
  return SIDES.flatMap((side) =>
    fixtures.flatMap((fixture) => {
      const own = rows.filter(
        (row) => row.fixture === fixture.id && !row.notRunBecause && row.expected[side],
      );
      const worthIt = fixture.id === CLEAN ? own.length > 0 : own.some(({ source }) => source !== 'control');
      const probes = [...new Map(own.map(({ probe }) => [probeText(probe), probe])).values()];
      return worthIt ? [{ side, fixture, probes }] : [];
    }),
  );
}
