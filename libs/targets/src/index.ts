// Programs are bundled by file, so importing one function from here does not load the registry.
export {
  isExtensionProbe,
  type Explanation,
  type ExtensionProbe,
  type Outcome,
  type Probe,
} from './probe.js';
export * from './registry.js';
export * from './target.js';

export { isShared } from './claude-code/check/domains.js';
export type { Control } from './claude-code/device/controls.js';
export * from './claude-code/device/evaluate.js';
export * from './claude-code/device/forecast-entry.js';
export { joinEvaluations, withSessions, type Evaluation } from './claude-code/device/join.js';
export { isSelfContained } from './claude-code/device/self-contained.js';
export type * from './claude-code/device/snapshot.js';
export { exclusionOf } from './claude-code/explain/command.js';
export * from './claude-code/explain/explain.js';
export type { ExplainInput } from './claude-code/explain/start.js';
export * from './claude-code/extensions/confinement.js';
export * from './claude-code/extensions/declared.js';
export * from './claude-code/extensions/explain.js';
export * from './claude-code/extensions/forecast.js';
export { SKILLS_FOLDER } from './claude-code/extensions/restrictions.js';
export type { OpenRoute, Outside } from './claude-code/extensions/routes.js';
export * from './claude-code/learning.js';
export * from './claude-code/property-list.js';
export { isModelled } from './claude-code/host.js';
export * from './claude-code/render.js';
export { readAccess } from './claude-code/rules/access.js';
export {
  effectiveSandbox,
  valueOf,
  type DomainRule,
  type Dropped,
  type EffectiveSandbox,
} from './claude-code/rules/effective-sandbox.js';
export type { Runtime } from './claude-code/rules/gates.js';
export { whyNotMade } from './claude-code/rules/granted-folders.js';
export { type PathRule, indexPaths } from './claude-code/rules/path-rules.js';
export { entriesOf as sourceEntries } from './claude-code/sources/entries.js';
export { resolveManaged } from './claude-code/sources/managed.js';
export * from './claude-code/sources/parse.js';
export * from './claude-code/sources/source.js';

export * from './codex/config.js';
export { codexExplainer } from './codex/explain.js';
export * from './codex/locks.js';
export { compareCodex } from './codex/monitor.js';
export * from './codex/other-paths.js';
export * from './codex/render.js';
export { codexRules } from './codex/requirements.js';

export * from './srt/render.js';
export * from './srt/other-paths.js';

export type { Disk, FolderEntry, Found } from './aliases/links.js';
export * from './aliases/denies.js';
export * from './aliases/mounts.js';
export * from './aliases/other-paths.js';
