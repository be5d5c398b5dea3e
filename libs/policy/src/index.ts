export { choosePolicy } from './choose.js';
export { compilePolicies, lineageOf, type Compilation, type CompiledPolicy } from './compile.js';
export { explainAddition } from './hardening/harden.js';
export { LIMITS } from './limits.js';
export { policyTestSchema, probeOf, testName, type PolicyTest } from './policy-test.js';
export { decodePolicyFile, MAX_FILE_BYTES, type Decoded } from './reading/decode.js';
export { fileError, type PolicySource } from './source.js';
export { diffPolicies } from './diff/diff.js';
