export * from './verdict.js';
export { effectiveSandbox, valueOf } from './rules/effective-sandbox.js';
export type { DomainRule, Dropped, EffectiveSandbox, SandboxInput } from './rules/effective-sandbox.js';
export type { Runtime } from './rules/gates.js';
export type { PathRule } from './rules/path-rules.js';
export type { Hold } from './sources/meaning.js';
export * from './sources/parse.js';
export * from './sources/source.js';
