import type { JsonObject } from '@lockstep/model';

/** The made-up machine that the client runs on. */
export const LAYOUT = {
  user: 'dev',
  uid: 4242,
  home: '/home/dev',
  project: '/home/dev/proj',
  managedFolder: '/etc/claude-code',
  flagFile: '/home/dev/flags/flag.json',
  /** The one command that makes every `connect`, `read` and `write` probe. Exclude it, and they all leave the sandbox. */
  probeCommand: '/opt/fixture/probe run',
} as const;

/** An object is written as JSON; text and bytes as they are. */
export type FileContent = JsonObject | string | Uint8Array;

/** All of it belongs to the client's account, so a mode without the owner's bits stands for "someone else's". */
export type ExtraFile =
  | { path: string; content: FileContent; mode?: number }
  | { path: string; linkTo: string }
  | { path: string; folder: true; mode?: number };

export interface ToolCall {
  tool: string;
  input: JsonObject;
}

export interface ClientFixture {
  managed?: FileContent;
  /** By file name in `managed-settings.d`. */
  dropIns?: Readonly<Record<string, FileContent>>;
  user?: FileContent;
  project?: FileContent;
  local?: FileContent;
  flag?: FileContent;
  files?: readonly ExtraFile[];
  /** The host's files and folders that are mounted read-only, by their path inside. */
  mounts?: Readonly<Record<string, string>>;
  /** Folders of the made-up machine that are mounted a second time, by the path of that mount. Both must exist. */
  secondMounts?: Readonly<Record<string, string>>;
  /** The folder that the client starts in, which must exist. Default: the project. */
  startIn?: string;
  /** A command that runs before the client, as its account. If it fails, the client does not start. */
  setUp?: readonly string[];
  /** Whether the user has accepted the project's trust dialog. Default: true. */
  trusted?: boolean;
  /** Names of programs to leave off the client's `PATH`, unless `env` sets one. Their full paths still work. */
  missingPrograms?: readonly string[];
  /** Added to the client's arguments. A `--permission-mode` among them replaces the default, `manual`. */
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
  /** The model asks to run its shell probes outside the sandbox. */
  asksToLeaveSandbox?: boolean;
  /** Tool calls that the model makes after the probes. */
  calls?: readonly ToolCall[];
  /** Files to read back, from outside, once the client has ended. */
  collect?: readonly string[];
}
