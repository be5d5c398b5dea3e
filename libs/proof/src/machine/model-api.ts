import { createServer, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import type { ToolCall } from './fixture.js';
import type { ToolReply } from './probe.js';

const textSchema = z.union([
  z.string(),
  z
    .array(z.object({ text: z.string().default('') }))
    .transform((parts) => parts.map(({ text }) => text).join('\n')),
]);
const toolResultSchema = z.object({
  type: z.literal('tool_result'),
  tool_use_id: z.string(),
  content: textSchema.default(''),
  is_error: z.boolean().default(false),
});
const requestSchema = z.object({
  model: z.string(),
  tools: z.array(z.unknown()).default([]),
  messages: z.array(z.object({ content: z.union([z.string(), z.array(z.unknown())]) })),
});
type Request = z.infer<typeof requestSchema>;

export interface ModelApi {
  server: Server;
  /** Whether the client has begun the conversation. */
  asked: boolean;
  /** To the calls so far, in order. */
  replies: ToolReply[];
}

const CALL_ID_PREFIX = 'toolu_lockstep_';
const callId = (index: number): string => `${CALL_ID_PREFIX}${index}`;
export const isPlannedCall = (id: string): boolean => id.startsWith(CALL_ID_PREFIX);

/** A model that makes the given calls and ends. One a turn, since the client cancels the siblings of a failed call. */
export function modelApi(calls: readonly ToolCall[]): ModelApi {
  const answer = ({ model, tools, messages }: Request): string => {
    if (tools.length === 0) return turn(model, undefined, 0);
    api.asked = true;
    for (const block of messages.flatMap(({ content }) => content)) {
      const result = toolResultSchema.safeParse(block).data;
      if (result?.tool_use_id !== callId(api.replies.length)) continue;
      api.replies.push({ text: result.content, isError: result.is_error });
    }
    return turn(model, calls[api.replies.length], api.replies.length);
  };
  const server = createServer((request, response) => {
    if (request.method !== 'POST' || request.url?.split('?')[0] !== '/v1/messages') {
      response.writeHead(404).end();
      return;
    }
    json(request)
      .then((body) => answer(requestSchema.parse(body)))
      .then(
        (events) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events),
        () => response.writeHead(400).end(),
      );
  });
  const api: ModelApi = { server, asked: false, replies: [] };
  return api;
}

/** One assistant message as server-sent events: the call, or a last word. */
function turn(model: string, call: ToolCall | undefined, index: number): string {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: `msg_${index}`, type: 'message', role: 'assistant', model, content: [], usage };
  const [block, delta] = call
    ? [
        { type: 'tool_use', id: callId(index), name: call.tool, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('');
}
