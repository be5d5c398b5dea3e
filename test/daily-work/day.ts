// A developer's work on a fresh scratch machine, done in three ways: with no sandbox as the control, under
// `lockstep-agent run`, and by the real client. The machine has its own mounts, processes and network.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { LAYOUT, type ClientFixture, type ToolCall } from '@lockstep/proof';
import { CLIENT_PATH, launchScript } from '../../libs/proof/src/machine/launch-script.js';
import { modelApi } from '../../libs/proof/src/machine/model-api.js';
import { planProbes } from '../../libs/proof/src/machine/plan.js';
import { runOnMachine } from '../../libs/proof/src/machine/run-on-machine.js';
import { AGENT, enrolledUnder, MOUNTS, NODE, TOOLS, type DeviceState } from '../clients/enrolled.js';
import { CHECKOUT } from '../support/programs.js';

export type Way = 'plain' | 'run' | 'client';
export const SANDBOXED = ['run', 'client'] as const;
export const WAYS = ['plain', ...SANDBOXED] as const;

/** Where the stand-ins listen, on any port. It is a documentation address, routed to the machine's own loopback. */
export const FAR_ADDRESS = '203.0.113.10';
const HOSTS = ['git.example.com', 'packages.example.com', 'unlisted.example.net'];

export interface Step {
  /** bash, in the developer's own terminal. It must succeed. */
  before?: string;
  /** bash, in the sandbox. The client keeps its working folder from one step to the next. */
  work: string;
  /** The client runs it in the background, and goes on. */
  background?: boolean;
  /** bash, in the developer's own terminal, while the client still runs. It must succeed. */
  after?: string;
}

export interface Day<Name extends string> extends Pick<
  ClientFixture,
  'files' | 'mounts' | 'env' | 'user' | 'project' | 'args' | 'startIn'
> {
  /** Default: the ready `engineering` policy. */
  state?: DeviceState;
  /** Modules of the checkout that listen once they are imported. They are copied, and can import only Node's own. */
  servers?: string[];
  /** More names for `FAR_ADDRESS`. */
  hosts?: string[];
  /** bash, in the home folder, before anything else. What it leaves running must not hold its output. */
  setUp?: string;
  steps: Record<Name, string | Step>;
  timeoutMs?: number;
}

export interface Result {
  code: number;
  /** stdout and stderr. In the client, what the model is told. */
  output: string;
  /** In the client, the same as `output`. */
  stdout: string;
  /** In the client, what each hook added for the model. */
  advice?: string[];
  /** The stdout of the step's `after`. */
  after: string;
}

/** @param more A policy that extends `engineering`, without its name. */
export function underEngineering(more: object = {}): Promise<DeviceState> {
  const parents = ['baseline', 'engineering'].map((name) => `policies/${name}.yaml`);
  return enrolledUnder(
    { extends: 'engineering', priority: 99, settings: {}, ...more },
    parents.map((file) => ({ file, text: readFileSync(join(CHECKOUT, file), 'utf8') })),
  );
}

let engineering: Promise<DeviceState> | undefined;

export async function workDay<Name extends string>(way: Way, day: Day<Name>): Promise<Record<Name, Result>> {
  const { state, servers = [], hosts = [], setUp, startIn = LAYOUT.project, timeoutMs = 170_000 } = day;
  const steps = Object.values<string | Step>(day.steps).map((step) =>
    typeof step === 'string' ? { work: step } : step,
  );
  const copies = [join(import.meta.dirname, 'session.mjs'), ...servers].map((file) => ({
    path: `/opt/day/${basename(file)}`,
    content: readFileSync(file),
  }));
  const [session, ...standIns] = copies.map(({ path }) => path);
  const job = { way, setUp, servers: standIns, steps, startIn, client: `${TOOLS}/claude` };
  const fixture: ClientFixture = {
    ...day,
    startIn: undefined,
    setUp: undefined,
    env: { PATH: `${TOOLS}/bin:/usr/local/bin:/usr/bin:/bin`, ...day.env },
    files: [
      ...(way === 'plain' ? [] : (state ?? (await (engineering ??= underEngineering())))),
      ...copies,
      { path: '/opt/day/job.json', content: JSON.stringify(job) },
      program(CLIENT_PATH, `${NODE} ${session}`),
      program(`${TOOLS}/bin/lockstep-agent`, `${NODE} ${AGENT} --root /`),
      {
        path: '~/.gitconfig',
        content: '[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n',
      },
      ...(day.files ?? []),
    ],
    calls: steps.map(({ work, background }: Step): ToolCall => ({
      tool: 'Bash',
      input: { command: work, ...(background && { run_in_background: true }) },
    })),
    collect: ['/opt/day/results.json'],
  };
  const plan = planProbes([], fixture);
  for (const host of [...HOSTS, ...hosts]) plan.hosts.set(host, FAR_ADDRESS);
  const { script, programs } = launchScript(fixture, plan);
  const api = modelApi(plan.calls);
  const { read, stderr } = await runOnMachine({
    fixture,
    plan,
    // The stand-ins listen on ports 80 and 443. This setting is the private network's own.
    launch: { programs, script: `echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start\n${script}` },
    mounts: { ...MOUNTS, ...day.mounts },
    api: api.server,
    signal: AbortSignal.timeout(timeoutMs),
  });
  const results = JSON.parse(read('/opt/day/results.json') ?? '[]') as Result[];
  if (results.at(-1)?.after === undefined) throw new Error(`The day ended early (${way}): ${stderr}`);
  api.replies.forEach(({ text, isError }, index) => {
    const [heading = '', code = isError ? 1 : 0] = (isError && /^Exit code (\d+)\n?/.exec(text)) || [];
    const output = text
      .slice(heading.length)
      .replace(/^\(Bash completed with no output\)$/, '')
      .trim();
    Object.assign(results[index]!, { code: Number(code), output, stdout: output });
  });
  const names = Object.keys(day.steps);
  return Object.fromEntries(results.map((result, index) => [names[index], result])) as Record<Name, Result>;
}

const program = (path: string, line: string) => ({
  path,
  content: `#!/bin/sh\nexec ${line} "$@"\n`,
  mode: 0o755,
});
