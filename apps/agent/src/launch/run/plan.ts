// Decides how a command runs under the device's verified policy. The result is plain data, which `run.ts` carries out.
import { basename } from 'node:path';
import type { JsonObject, PolicyContent } from '@lockstep/model';
import {
  planSandbox,
  rulesFor,
  variablesOf,
  type NotStarted,
  type SandboxPlan,
  type StartOptions,
} from '@lockstep/runtime';
import { claudeCodeSettings, extraHostsOf, withHosts } from '@lockstep/settings';
import { plain } from '@lockstep/terminal';
import type { Anchor, Grant, StoredTrust, Trust } from '@lockstep/trust';
import { agentCommand } from '../../host/agent-command.js';
import { psqlEndpoint, TAIL_BYTES } from '../../host/block-signs.js';
import { noteCaller } from '../../host/callers.js';
import { LAYOUT } from '../../host/layout.js';
import { Root } from '../../host/root.js';
import { isInsideSandbox } from '../../host/sandbox.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { threadsNear } from '../../threads/mark-run.js';
import { findCaller, surroundingsOf, type FoundCaller } from './caller.js';
import type { TailPlan } from './error-tail.js';
import { refusal } from './notices.js';

/** These print only errors on stderr, and never ask whether it is a terminal. */
const PLAIN_TOOLS = /^(curl|touch|mkdir|cp|mv|ln|pg_dump|pg_restore|pg_isready|createdb|dropdb)$/;

export type Granted = Trust & { grant: Grant };

/** The device's policy, verified again from its signed bytes. */
export interface HeldPolicy {
  anchor: Anchor;
  trust: Granted;
}

/** What a step is told of the launch's process. */
export interface Launch {
  /** `--root`. */
  root: string | undefined;
  env: NodeJS.ProcessEnv;
  /** The script that was started. */
  program: string;
}

/** What the launcher knows of an extension. */
export interface ExtensionLine {
  line: string;
  kind: 'hook' | 'server' | 'shell-command';
  /** Whether it gets the hosts that the policy names for this line. */
  hasExtraHosts: boolean;
  /** The person's own variables. */
  own: Record<string, string>;
}

export interface Job extends Pick<StartOptions, 'extension' | 'env'> {
  caller: FoundCaller;
  command: readonly string[];
  /** What to run where the policy lets it go without a sandbox. Null refuses instead. */
  unsandboxed: readonly string[] | null;
  from?: ExtensionLine;
}

export type ExtensionJob = Job & Required<Pick<Job, 'extension' | 'from'>>;

/** The policy and the settings as they were at the start, for what is decided later. */
export interface Basis {
  root: string | undefined;
  content: PolicyContent;
  caller: Omit<FoundCaller, 'root'>;
}

export interface JobPlan extends Basis, Omit<Job, 'caller'> {
  sandbox: SandboxPlan | NotStarted;
  /** To print first. They are plain text. */
  notices: string[];
  anchor: Anchor;
  stored: StoredTrust;
  /** What starts the agent, for the broker. */
  agent: string[];
  /** Null for an extension, whose exit code and stderr are answers to the client. */
  tail: TailPlan | null;
  isNearThread: boolean;
  /** The agent's own trial of the launcher leaves no helper behind. */
  isTrial: boolean;
}

/** The launcher runs this with no sandbox, as the policy says. */
export interface AsIsPlan {
  asIs: readonly string[];
  env: NodeJS.ProcessEnv;
  folder: string;
}

export function openRoot({ root: flag }: Pick<Launch, 'root'>): Root {
  const root = Root.open(flag);
  noteCaller(root);
  return root;
}

export function callerOf({ root, caller }: Basis): FoundCaller {
  return { ...caller, root: Root.open(root) };
}

export async function planRun(launch: Launch & { command: readonly string[] }): Promise<JobPlan> {
  const [root, { command }] = [openRoot(launch), launch];
  const held = await verifiedPolicy(root);
  const { grant } = held.trust;
  const caller = findCaller(root);
  // Under `--root`, the command's `~` must be the one that the rules are about.
  const home = root.folder !== null && caller.listed ? { HOME: caller.home } : {};
  const env = { ...launch.env, ...home, ...variablesOf(claudeCodeSettings(grant.revision.content)) };
  // A sandbox hides settings files, which is no fault of theirs.
  const notices = isInsideSandbox(root) ? [] : warningsAbout(caller);
  const content = contentInForce(root, held.trust, grant);
  return planJob(launch, held, content, { caller, command, env, unsandboxed: command }, notices);
}

export function planJob(
  launch: Launch,
  { anchor, trust }: HeldPolicy,
  content: PolicyContent,
  job: Job,
  notices: string[],
): JobPlan {
  const { env, extension, command } = job;
  const { root, ...caller } = job.caller;
  const settings = settingsOf(content, job.from);
  const sandbox = planSandbox({
    policy: { name: trust.grant.policy.name, settings },
    rules: rulesFor(settings, caller),
    caller,
    surroundings: surroundingsOf(root, caller, launch.program),
    extension,
    env,
    onWarning: (warning) => notices.push(warning),
  });
  return {
    ...job,
    root: launch.root,
    content,
    caller,
    sandbox,
    notices: notices.map((each) => plain(each)),
    anchor,
    stored: trust.stored,
    agent: agentCommand(root),
    tail: extension ? null : { bytes: TAIL_BYTES, needsNoTerminal: needsNoTerminal(command, env) },
    isNearThread: !extension && threadsNear(root).length > 0,
    isTrial: caller.project === root.place(LAYOUT.launcherFolder),
  };
}

/** The settings that a command runs under. */
export function settingsOf(content: PolicyContent, from: ExtensionLine | undefined): JsonObject {
  const settings = claudeCodeSettings(content);
  return from?.hasExtraHosts ? withHosts(settings, extraHostsOf(content.extensions, from.line)) : settings;
}

export async function verifiedPolicy(root: Root): Promise<HeldPolicy> {
  const loaded = await loadPublicTrust(root);
  if (loaded.state === 'not-enrolled') {
    throw refusal(
      'not-enrolled',
      'This machine is not enrolled, so there is no policy to run under. Enrol it with "lockstep-agent enroll".',
    );
  }
  if (loaded.state === 'refused') {
    throw refusal('tampered-state', `${loaded.message} "sudo lockstep-agent sync" restores it.`);
  }
  const { grant } = loaded.trust;
  if (!grant)
    throw refusal(
      'no-policy',
      'No policy is assigned to this machine yet. Ask an administrator to publish one.',
    );
  return { anchor: loaded.device, trust: { ...loaded.trust, grant } };
}

function warningsAbout({ listed, sources, root }: FoundCaller): string[] {
  const skipped = sources.flatMap((source) => {
    if (source.state !== 'invalid' && source.state !== 'unreadable') return [];
    const line = source.state === 'invalid' ? `:${source.line}` : '';
    return `${root.inside(source.file) ?? source.file}${line} is skipped because ${source.reason}.`;
  });
  const unlisted =
    'Your uid is in no account list, so no user settings apply and "~" denies cover every home.';
  return listed ? skipped : [unlisted, ...skipped];
}

/** Whether stderr can be a pipe with no difference: the program is plain, or will get no further than a Unix socket. */
function needsNoTerminal([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv): boolean {
  const name = basename(program);
  if (/^(docker|docker-compose|podman)$/.test(name))
    return (
      !args.some((word) => /tcp:\/\/|ssh:\/\//.test(word)) && !/^(?!\/|unix:)./.test(env.DOCKER_HOST ?? '')
    );
  // Once it is connected, its pager takes keys from stderr.
  if (name === 'psql') return psqlEndpoint(args, env)?.host.startsWith('/') ?? false;
  return PLAIN_TOOLS.test(name);
}
