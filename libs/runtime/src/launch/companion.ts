// A caller's own programs that serve a command from outside its sandbox. Linux only.

export interface CompanionPlace {
  /** The command can read it but not write it. It is removed when the command ends. */
  folder: string;
  /** What the command can write. */
  writable: readonly string[];
}

export interface Companion {
  /** More variables for the command. */
  env?: Record<string, string>;
  /** Descriptors that the command gets in place of this process's own. */
  stdout?: number;
  stderr?: number;
}

/** Names the folder through which a sandboxed command reaches its broker. */
export const BROKER_VARIABLE = 'LOCKSTEP_BROKER';
