// Runs on the scratch machine, as the developer and outside every sandbox. It starts the stand-in servers, and takes the
// steps of `day.ts` in one of its three ways.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

const { way, setUp, servers, steps, startIn, client } = JSON.parse(readFileSync('/opt/day/job.json', 'utf8'));
const { ANTHROPIC_BASE_URL: model, ...env } = process.env;
const results = steps.map(() => ({}));

async function start([program, ...args], cwd) {
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const said = { stdout: '', output: '' };
  child.stdout.on('data', (chunk) => ((said.stdout += chunk), (said.output += chunk)));
  child.stderr.on('data', (chunk) => (said.output += chunk));
  const [code] = await once(child, 'close');
  return { code, stdout: said.stdout.trim(), output: said.output.trim() };
}

async function inOwnTerminal(script, cwd = startIn) {
  if (!script) return '';
  const { code, stdout, output } = await start(['/bin/bash', '-ec', script], cwd);
  if (code === 0) return stdout;
  console.error(`Outside the sandbox, this ended with ${code}:\n${script}\n${output}`);
  process.exit(1);
}

let begun = 0;
/** Ends the step that is under way, and begins the next. */
async function turn() {
  if (begun > 0) results[begun - 1].after = await inOwnTerminal(steps[begun - 1].after);
  await inOwnTerminal(steps[begun++]?.before);
}

/** What hooks have told the model since its last call. */
function adviceIn(messages) {
  return messages
    .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap(({ content }) => (typeof content === 'string' ? content : content.map(({ text = '' }) => text)))
    .flatMap((text) => text.split(/\S+ hook additional context: /).slice(1))
    .map((text) => text.split('\n\n')[0]);
}

/** The client asks the model between two commands, which is the moment to act in the developer's own terminal. */
async function throughClient() {
  const relay = createServer(async (asked, answer) => {
    const body = await buffer(asked);
    const done = new Set(body.toString().match(/"tool_use_id":"toolu_lockstep_\d+"/g)).size;
    if (body.includes('"name":"Bash"') && done === begun) {
      if (begun > 0) results[begun - 1].advice = adviceIn(JSON.parse(body).messages);
      await turn();
    }
    const { method, headers } = asked;
    request(model + asked.url, { method, headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
    ).end(body);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const ANTHROPIC_BASE_URL = `http://127.0.0.1:${relay.address().port}`;
  const options = { cwd: startIn, env: { ...env, ANTHROPIC_BASE_URL }, stdio: 'inherit' };
  await once(spawn(client, process.argv.slice(2), options), 'exit');
}

async function oneByOne(prefix) {
  for (const [index, { work }] of steps.entries()) {
    await turn();
    results[index] = await start([...prefix, '/bin/bash', '-c', work], startIn);
  }
  await turn();
}

for (const server of servers) await import(server);
// `sync` reaches no server from here, and installs the policy that the device holds.
if (way !== 'plain') await start(['lockstep-agent', 'sync'], '/');
await inOwnTerminal(setUp, env.HOME);
await (way === 'client' ? throughClient() : oneByOne(way === 'run' ? ['lockstep-agent', 'run', '--'] : []));
writeFileSync('/opt/day/results.json', JSON.stringify(results));
process.exit(0);
