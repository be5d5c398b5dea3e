// Builds one planned sandbox: its entry script, and the command line that runs it. It starts nothing that lasts, and
// takes and gives plain data, so another process of the same user can do it for a launch.
import { relayedPorts } from '@lockstep/settings';
import { SYSTEM_PATH } from '../host/programs.js';
import { withPrivateTmp } from '../srt/private-tmp.js';
import { wrap, type Wrapped, type WrapSetup } from '../srt/wrap.js';
import { splitEnvironment, writeEntryScript } from './entry-script.js';
import { withOwnRules, type Scratch } from './scratch.js';
import type { SandboxPlan } from './start.js';

export interface BuildOrder extends Pick<WrapSetup, 'proxy' | 'spared'> {
  plan: SandboxPlan;
  scratch: Scratch;
  /** With one character for each byte. */
  command: string[];
  env: NodeJS.ProcessEnv;
}

export interface Built extends Wrapped {
  /** The variables to run the line with. */
  inherited: Record<string, string>;
}

/** Works from this process's folder, which must be the launch's. */
export async function buildSandbox({
  plan,
  scratch,
  env,
  proxy,
  spared,
  ...order
}: BuildOrder): Promise<Built> {
  const { programs, home, session } = plan;
  const { linux } = programs;
  const command = order.command.map((word) => Buffer.from(word, 'latin1'));
  const unset = plan.config.credentials?.envVars?.map(({ name }) => [name, undefined] as const) ?? [];
  const { inherited, withheld } = splitEnvironment({ ...env, ...Object.fromEntries(unset) });
  const path = env.PATH ?? SYSTEM_PATH;
  const relays = linux
    ? { ports: relayedPorts(plan.config.network.allowedDomains), socat: linux.socat }
    : undefined;
  writeEntryScript(scratch, { command, inherited, withheld, path, folder: session?.folder, relays });

  const { script, control, temporary } = scratch;
  const config = withOwnRules(plan.config, scratch, programs);
  const wrapped = await wrap({ config, programs, script, home, scratch: control, temporary, proxy, spared });
  // An extension shares files in /tmp with the client, so it keeps the host's.
  if (!linux || session) return { ...wrapped, inherited };
  const words = [...command.map(String), ...Object.values(inherited), ...withheld];
  const line = withPrivateTmp(wrapped.line, { config, temporary, needed: [home, process.execPath], words });
  return { ...wrapped, line, inherited };
}
