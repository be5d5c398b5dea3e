// Runs inside the namespace: a web server and a socket to reach, a scripted model, and one `codex exec` that runs its commands.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';

const { calls, args, before, after } = JSON.parse(readFileSync('/driver/job.json', 'utf8'));
const outputs = [];
/** What the model is told after its first call, other than by a tool. */
let advice = [];
const AS_USER = ['--map-user=1000', '--map-group=1000'];
const asUser = (script) =>
  script && execFileSync('unshare', [...AS_USER, 'sh', '-c', script], { encoding: 'utf8' });

const site = createServer((request, response) => response.end(`reached ${request.headers.host}\n`));
const service = createServer((_, response) => response.end('reached the socket\n'));
const model = createServer(async (request, response) => {
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const { input } = await json(request);
  advice = input
    .slice(input.findIndex(({ type }) => type === 'function_call') >>> 0)
    .flatMap(({ content = [] }) => content.map((part) => part.text));
  const answered = input.filter(({ type }) => type === 'function_call_output');
  outputs.splice(0, Infinity, ...answered.map(({ output }) => output));
  const next = calls[answered.length];
  const item = next
    ? {
        type: 'function_call',
        call_id: `call-${answered.length}`,
        name: 'exec_command',
        arguments: JSON.stringify({ login: false, yield_time_ms: 30_000, ...next }),
      }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
  const events = [
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: 'response' } },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
});
const servers = [site.listen(80), service.listen('/driver/service.sock'), model.listen(0, '127.0.0.1')];
await Promise.all(servers.map((server) => once(server, 'listening')));

const provider = `{name="scripted",base_url="http://127.0.0.1:${model.address().port}",env_key="DUMMY_KEY"}`;
const settings = [
  'model="scripted"',
  'model_provider="scripted"',
  `model_providers.scripted=${provider}`,
  'features.plugins=false',
  'analytics.enabled=false',
];
asUser(before);
const codex = spawn(
  'unshare',
  [
    [...AS_USER, '/driver/codex/bin/codex', 'exec', '--skip-git-repo-check'],
    [...settings.flatMap((setting) => ['-c', setting]), ...args, 'Run the commands.'],
  ].flat(),
  {
    cwd: '/home/dev/project',
    env: { HOME: '/home/dev', PATH: '/usr/bin:/bin', DUMMY_KEY: 'dummy-key' },
    stdio: ['ignore', 'ignore', 'pipe'],
  },
);
const [log, [code]] = await Promise.all([text(codex.stderr), once(codex, 'exit')]);
process.stdout.write(JSON.stringify({ code, outputs, log, advice, after: asUser(after) }), () =>
  process.exit(),
);
