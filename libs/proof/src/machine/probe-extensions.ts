// The project's hook and MCP server that make probes, and the tool calls that set each off.
import type { JsonObject } from '@lockstep/model';
import { LAYOUT, type ToolCall } from './fixture.js';

export const PROBE_EXTENSIONS = ['hook', 'mcp'] as const;
export type ProbeExtension = (typeof PROBE_EXTENSIONS)[number];

const SERVER = 'lockstep-probe';
/** The probes' script lies beside the hook and the server. */
const PROBE = '"${0%/*}/probe"';
export const PROBE_TOOL = `mcp__${SERVER}__probe`;

interface ExtensionProgram {
  /** Its path, which is also its whole command line. */
  path: string;
  script: string;
  /** The reply to this call holds what its probes printed. */
  call: ToolCall;
}

export const EXTENSION_PROGRAMS: Record<ProbeExtension, ExtensionProgram> = {
  // A guard hook. It blocks the call, and the client then gives the model its stderr.
  hook: {
    path: '/opt/fixture/hook',
    script: `#!/bin/sh\n${PROBE} hook </dev/null >&2\nexit 2\n`,
    call: { tool: 'Bash', input: { command: 'lockstep-hook-did-not-block' } },
  },
  // As much of the protocol as one tool takes. A client may start a server twice, so it probes only when called.
  mcp: {
    path: '/opt/fixture/server',
    script: String.raw`#!/bin/sh
while read -r line; do
  case $line in *'"id":'*) id=${'$'}{line##*'"id":'} ;; *) continue ;; esac
  case $line in
    *'"method":"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"${SERVER}","version":"1"}}' ;;
    *'"method":"tools/list"'*)
      result='{"tools":[{"name":"probe","description":"Makes the probes.","inputSchema":{"type":"object"}}]}' ;;
    *'"method":"tools/call"'*)
      text=$(${PROBE} mcp </dev/null 2>&1 | while read -r said; do
        # Only a probe that got through to a settings file prints these. It then shows nothing.
        case $said in *[\"\\]*) ;; *) printf '%s\\n' "$said" ;; esac
      done)
      result='{"content":[{"type":"text","text":"'$text'"}]}' ;;
    *) result='{}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${'$'}{id%%[,\}]*}" "$result"
done
`,
    call: { tool: PROBE_TOOL, input: {} },
  },
};

/** The project's settings, which declare the hook and let the server start. */
export const PROJECT_SETTINGS: JsonObject = {
  hooks: {
    PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: EXTENSION_PROGRAMS.hook.path }] }],
  },
  enabledMcpjsonServers: [SERVER],
};

export const SERVER_FILE = {
  path: `${LAYOUT.project}/.mcp.json`,
  content: { mcpServers: { [SERVER]: { command: EXTENSION_PROGRAMS.mcp.path } } },
};
