// On srt there is no client to start a hook or a server. This script starts each as the client does: the same
// command line, the same parent and the same variables, by which the launcher tells what it is given.
import { variablesOf } from '@lockstep/runtime';
import { valueAt, type Json, type JsonObject } from '@lockstep/model';
import { lineOf } from '@lockstep/settings';
import { LAYOUT, type ToolCall } from '../machine/fixture.js';
import { DRIVER_FOLDER, shellWords } from '../machine/plan.js';
import { EXTENSION_PROGRAMS, PROBE_TOOL } from '../machine/probe-extensions.js';

const NEXT_CALL = 'lockstep-next-call';
const REQUEST = JSON.stringify({ method: 'tools/call', params: { name: 'probe' }, jsonrpc: '2.0', id: 1 });

/** Where a stand-in finds its programs, and the command lines of the project's extensions. */
export interface StandInPlaces {
  env: string;
  project: string;
  hook: string;
  mcp: string;
}

const ON_SCRATCH_MACHINE: StandInPlaces = {
  env: `${DRIVER_FOLDER}/bin/env`,
  project: LAYOUT.project,
  hook: EXTENSION_PROGRAMS.hook.path,
  mcp: EXTENSION_PROGRAMS.mcp.path,
};

/** One line of shell, which prints the reply to the call. It must not run under `sh -c`: that is no client. */
export function startAsClient(
  { tool }: ToolCall,
  settings: JsonObject,
  prefix: string | null,
  { project, hook, mcp, ...programs } = ON_SCRATCH_MACHINE,
): string {
  const variables = Object.entries({ ...variablesOf(settings), CLAUDE_PROJECT_DIR: project });
  const env = shellWords([programs.env, '--', ...variables.map((pair) => pair.join('='))]);
  const words = (line: string): string[] => (prefix ? [prefix, line] : [line]);
  return tool === PROBE_TOOL
    ? `echo '${REQUEST}' | ${env} ${shellWords(words(mcp))} 2>&1`
    : `echo '{}' | ${env} CLAUDE_PID=$$ ${shellWords(['/bin/sh', '-c', lineOf(words(hook))])} 2>&1`;
}

/** One script that makes every call, and marks where each reply starts. */
export const scriptOf = (lines: readonly string[]): string =>
  [...lines.map((line) => `echo ${NEXT_CALL}; ${line}`), 'true'].join('\n');

/** The replies in that script's output. */
export function repliesIn(stdout: string, ofExtensions = false): string[] {
  const outputs = stdout.split(`${NEXT_CALL}\n`).slice(1);
  return ofExtensions ? outputs.map(replyIn) : outputs;
}

/** The text of the server's answer. Any other output stays as it is. */
function replyIn(output: string): string {
  try {
    const answer = JSON.parse(/^\{"jsonrpc".*/m.exec(output)?.[0] ?? '') as Json;
    const text = valueAt([valueAt(answer, ['result', 'content'])].flat()[0], ['text']);
    return typeof text === 'string' ? text : output;
  } catch {
    return output;
  }
}
