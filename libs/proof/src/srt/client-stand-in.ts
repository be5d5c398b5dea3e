// On srt there is no client to start a hook or a server. This script starts each as the client does: the same
// command line, the same parent and the same variables, by which the launcher tells what it is given.
import { variablesOf } from '@lockstep/runtime';
import { valueAt, type Json, type JsonObject } from '@lockstep/model';
import { lineOf } from '@lockstep/settings';
import { LAYOUT, type ToolCall } from '../machine/fixture.js';
import { DRIVER_FOLDER, shellWords } from '../machine/plan.js';
import { EXTENSION_PROGRAMS, PROBE_TOOL } from '../machine/probe-extensions.js';

const REQUEST = JSON.stringify({ method: 'tools/call', params: { name: 'probe' }, jsonrpc: '2.0', id: 1 });

/** One line of shell, which prints the reply to the call. It must not run under `sh -c`: that is no client. */
export function startAsClient({ tool }: ToolCall, settings: JsonObject, prefix: string | null): string {
  const variables = Object.entries({ ...variablesOf(settings), CLAUDE_PROJECT_DIR: LAYOUT.project });
  const env = shellWords([`${DRIVER_FOLDER}/bin/env`, '--', ...variables.map((pair) => pair.join('='))]);
  const words = (line: string): string[] => (prefix ? [prefix, line] : [line]);
  const { hook, mcp } = EXTENSION_PROGRAMS;
  return tool === PROBE_TOOL
    ? `echo '${REQUEST}' | ${env} ${shellWords(words(mcp.path))} 2>&1`
    : `echo '{}' | ${env} CLAUDE_PID=$$ ${shellWords(['/bin/sh', '-c', lineOf(words(hook.path))])} 2>&1`;
}

/** The text of the server's answer. Any other output stays as it is. */
export function replyIn(output: string): string {
  try {
    const answer = JSON.parse(/^\{"jsonrpc".*/m.exec(output)?.[0] ?? '') as Json;
    const text = valueAt([valueAt(answer, ['result', 'content'])].flat()[0], ['text']);
    return typeof text === 'string' ? text : output;
  } catch {
    return output;
  }
}
