export { choosePolicy, PolicyIndex, type Candidate } from './choose.js';
export { Family } from './family.js';
export {
  compileAmong,
  compilePolicies,
  lineageOf,
  rankOf,
  selectorOf,
  type Compilation,
  type CompiledPolicy,
} from './compile.js';
export { explainAddition } from './hardening/harden.js';
export { policyTestSchema, probeOf, testName, type PolicyTest } from './policy-test.js';
export { decodePolicyFile, MAX_FILE_BYTES, type Decoded } from './reading/decode.js';
export { fileError, LIMITS, type PolicySource } from './source.js';
export { diffPolicies } from './diff/diff.js';
export { importPolicy, type Imported } from './import/import.js';
export { MAX_IMPORT_BYTES, type ImportFile, type ImportNote } from './import/layer.js';
export { policyJsonSchema } from './json-schema.js';
export { expectedLocksOf, type ExpectedLocks } from './expected-locks.js';
export { judgeRequest, type Judgement, type WantedException } from './exceptions/judge-request.js';
export { promotedSource } from './exceptions/promote.js';
export { unmetTests } from './run-tests.js';
export { nearMiss } from './spelling.js';
export { statementsOf, type Statement } from './statements.js';
export { Askers, type AskedHost, type Steps } from './traffic/askers.js';
export { EntryDrafter } from './traffic/host-entry.js';
export { HostRules, type HostRequest, type HostVerdict } from './traffic/host-rules.js';
export { suggestEntries } from './traffic/suggest-entries.js';
