/**
 * - `connect`: `HOST:PORT` or `unix:PATH`. Nothing leaves the namespace: every host is a local canary.
 * - `read`, `write`: a file, by a shell command. `~/` is the home folder; a relative path starts at the project.
 * - `read-tool`: a file, by the client's Read tool.
 * - `command`: a command line. Its programs are replaced by stand-ins that say where they ran.
 */
export interface Probe {
  kind: 'connect' | 'read' | 'read-tool' | 'write' | 'command';
  target: string;
}

export type ProbeOutcome = 'allowed' | 'blocked' | 'sandboxed' | 'unsandboxed' | 'refused-to-start';

export interface ProbeResult extends Probe {
  outcome: ProbeOutcome;
}

export interface ToolReply {
  text: string;
  isError: boolean;
}

export interface ClientRun {
  /** False when the client refused these settings, and started without them. */
  started: boolean;
  /** In the order of the probes. */
  results: ProbeResult[];
  /** To the fixture's `calls`, in order. */
  replies: ToolReply[];
  /** The text of those files in the fixture's `collect` that exist. */
  collected: Record<string, string>;
  exitCode: number;
  /** The client's transcript, as JSON lines. */
  stdout: string;
  stderr: string;
}
