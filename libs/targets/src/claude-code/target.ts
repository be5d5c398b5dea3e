// Claude Code, the default target. A policy's `settings` are written in its terms.
import type { Target } from '../target.js';
import { checkDomains } from './check/domains.js';
import { checkLocks } from './check/locks.js';
import { checkEnvironment, checkExclusions } from './check/outside.js';
import { checkPaths } from './check/paths.js';
import { checkPermissionRules } from './check/permission-rules.js';
import { checkShapes } from './check/shapes.js';
import { diffClaudeCode } from './diff/diff.js';
import { renderClaudeCode } from './render.js';
import { evaluateSample } from './sample.js';

const CHECKS = [
  checkLocks,
  checkDomains,
  checkPaths,
  checkExclusions,
  checkPermissionRules,
  checkEnvironment,
  checkShapes,
];

export const claudeCode: Target = {
  check: (settings) => CHECKS.flatMap((check) => [...check(settings)]),
  diff: diffClaudeCode,
  render: renderClaudeCode,
  evaluate: evaluateSample,
};
