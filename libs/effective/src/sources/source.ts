import type { Json, JsonObject, Scope } from '@lockstep/settings';

/**
 * Highest first: the cache of server-managed settings, macOS managed preferences or HKLM,
 * `managed-settings.json`, a file in `managed-settings.d`, and HKCU.
 */
export type ManagedKind = 'remote' | 'os-policy' | 'file' | 'drop-in' | 'user-registry';

/** No `reason` quotes a file's content. Each completes "The file is skipped because ...". */
export type SourceContent =
  | { state: 'absent' }
  /** Nothing but white space, or a dangling link. */
  | { state: 'empty'; reason?: string }
  /** The user's client cannot read it. `settings` is what it holds, where the reader could see that. */
  | { state: 'unreadable'; reason: string; settings?: JsonObject }
  | { state: 'invalid'; reason: string; line: number; column: number }
  /** The client may well read it, but Lockstep did not: too large, a FIFO, out of time. */
  | { state: 'unscanned'; reason: string }
  | { state: 'read'; settings: JsonObject };

/** One place where the client looks for settings, and what is there. Plain data, never changed once made. */
export type SettingsSource = SourceContent & {
  scope: Scope;
  file: string;
  /** For the scope `managed`; `file` when left out. */
  kind?: ManagedKind;
  /** On WSL: it belongs to the Windows side, and counts only under `wslInheritsWindowsSettings`. */
  windows?: boolean;
};

/** Where a rule was written. For a list, `value` is the one entry. */
export interface Origin {
  scope: Scope;
  file: string;
  key: string;
  value: Json;
}

/** Stands for the file of a rule that the client has built in. */
export const BUILT_IN = '(built in)';

/** Whether the client reads a file of this name in `managed-settings.d`. */
export function isDropInName(name: string): boolean {
  return name.endsWith('.json') && !name.startsWith('.');
}

/** A policy's rendered settings as a managed source. */
export function policySource(settings: JsonObject, file: string): SettingsSource {
  return { scope: 'managed', kind: 'file', file, state: 'read', settings };
}
