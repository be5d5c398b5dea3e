import type { Finding, Json, JsonObject, Scope } from '@lockstep/model';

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
  /** `namesSandbox`: the text has that key, which makes the client refuse it as a `--settings` file. */
  | { state: 'invalid'; reason: string; line: number; column: number; namesSandbox?: boolean }
  /** The client may well read it, but Lockstep did not: too large, a FIFO, out of time. `fix` is a sentence. */
  | { state: 'unscanned'; reason: string; fix?: string }
  | { state: 'read'; settings: JsonObject };

/** One place where the client looks for settings, and what is there. Plain data, never changed once made. */
export type SettingsSource = SourceContent & {
  scope: Scope;
  file: string;
  /** For the scope `managed`; `file` when left out. */
  kind?: ManagedKind;
  /** On WSL: it belongs to the Windows side, and counts only under `wslInheritsWindowsSettings`. */
  windows?: boolean;
  /** For the scope `flag`: it is text, or a file outside the working folders, so it did not come with a clone. */
  personal?: true;
};

export type ReadSource = SettingsSource & { state: 'read' };

/** Where a rule was written. For a list, `value` is the one entry. */
export interface Origin {
  scope: Scope;
  file: string;
  key: string;
  value: Json;
}

/** A finding before it is known whose it is. */
export type Note = Omit<Finding, 'user'>;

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

/** What becomes of a source that holds no usable settings, in a sentence or two. */
export function describeSource(source: SettingsSource): string {
  const { file, scope, kind } = source;
  switch (source.state) {
    case 'absent':
      return `${file} is missing.`;
    case 'empty':
      return `The client starts without ${file}, because ${source.reason ?? 'it is empty'}.`;
    case 'unreadable':
      return `The client starts without ${file}, because ${source.reason}.`;
    case 'unscanned':
      return `Lockstep did not read ${file}, because ${source.reason}.`;
    case 'invalid': {
      const fatal = scope === 'flag' ? source.namesSandbox : scope === 'managed' && !isUsers(kind);
      const effect = fatal ? 'The client refuses to start.' : 'The client skips the file.';
      return `${file}, line ${source.line}, column ${source.column}: ${source.reason}. ${effect}`;
    }
    case 'read':
      return `${file} was read.`;
  }
}

/** What mends a file or folder that was not read, where the reader names nothing better. */
export const MAKE_READABLE =
  'Make it an ordinary file or folder of moderate size that its user can read, in folders that they can enter, or remove it.';

/** Whether a managed source of this kind is one that its user can edit. */
export function isUsers(kind: ManagedKind | undefined): boolean {
  return kind === 'remote' || kind === 'user-registry';
}
