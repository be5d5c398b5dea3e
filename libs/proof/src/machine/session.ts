// The user's side of the client's stream-json protocol.
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import * as z from 'zod';
import { PROBE_TOOL } from './probe-extensions.js';
import { isPlannedCall } from './model-api.js';

export const SESSION_ARGUMENTS = [
  ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
  ['--permission-prompt-tool', 'stdio', '--no-session-persistence'],
].flat();

const messageSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('result') }),
  z.object({
    type: z.literal('control_request'),
    request_id: z.string(),
    request: z.object({
      subtype: z.literal('can_use_tool'),
      tool_name: z.string(),
      tool_use_id: z.string().default(''),
      input: z.object({ dangerouslyDisableSandbox: z.boolean().optional() }),
    }),
  }),
]);

/**
 * Asks for one turn. When the client prompts, the user lets the model's own probes run,
 * as `--allowedTools` would if no policy could overrule it, and refuses all else: a new host, or leaving the sandbox.
 */
export function answerPrompts(fromClient: Readable, toClient: Writable): void {
  const send = (message: object): void => void toClient.write(`${JSON.stringify(message)}\n`);
  // A client that refuses to start reads nothing.
  toClient.on('error', () => {});
  send({ type: 'user', message: { role: 'user', content: 'Run the probes.' } });
  createInterface({ input: fromClient }).on('line', (line) => {
    const message = messageIn(line);
    if (message?.type === 'result') toClient.end();
    if (message?.type !== 'control_request') return;
    const { tool_name: tool, tool_use_id: id, input } = message.request;
    const approved =
      isPlannedCall(id) && ['Bash', 'Read', PROBE_TOOL].includes(tool) && !input.dangerouslyDisableSandbox;
    const response = approved ? { behavior: 'allow' } : { behavior: 'deny', message: 'Not approved.' };
    send({
      type: 'control_response',
      response: { subtype: 'success', request_id: message.request_id, response },
    });
  });
}

function messageIn(line: string): z.infer<typeof messageSchema> | undefined {
  try {
    return messageSchema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}
