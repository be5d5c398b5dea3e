export * from './finding.js';
export * from './json.js';
export * from './locks.js';
export * from './platform.js';
export * from './policy-content.js';
export * from './problem.js';
