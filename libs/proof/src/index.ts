export { driveClient, type DriveOptions } from './claude-code/drive.js';
export * from './machine/fixture.js';
export * from './machine/probe.js';
export { findSystemProgram } from './machine/namespace.js';
export { clientBinary, findClient } from './claude-code/find-client.js';
export { claudeCodeRunner, type ClientRunnerOptions } from './claude-code/runner.js';
export type { DeviceLauncher, InstallerJob, LauncherSource } from './running/launcher.js';
export { hostRunner, type HostSetup } from './srt/host-runner.js';
export { srtRunner } from './srt/runner.js';
export { hostPlatform, type Runner, type Trial, type TrialRun } from './running/runner.js';
export { recordMatrix, type Policies, type RecordOptions } from './running/record.js';
export { probeText, RUNTIME_NAMES } from './matrix/matrix.js';
export type { EvidenceKind, Fixture, Matrix, PlannedRow, RowOutcome, RuntimeName } from './matrix/matrix.js';
export { judgeMatrix, type Gap, type Judgement, type Row } from './evidence/judge-matrix.js';
export { breachesOf } from './bundle/proof.js';
export type { Recording, Subject } from './evidence/transcript.js';
export { BUNDLE_LIMITS, BUNDLE_PATH, makeBundle, MANIFEST, type BundleFiles } from './bundle/bundle.js';
export type { Proof } from './bundle/proof.js';
export { changes } from './bundle/report.js';
export {
  manifestOf,
  verifyBundle,
  type BundleProblem,
  type ExpectedPolicies,
  type Verification,
} from './bundle/verify.js';
export { planBundle, planProof, prove, type Bundle } from './prove.js';
