// Runs a command in the sandbox under the device's verified policy, and follows changes to that policy while it runs.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import type { ActivityOutcome, JsonObject, PolicyContent } from '@lockstep/model';
import {
  exitCodeOf,
  rulesFor,
  startUnderPolicy,
  variablesOf,
  type StartOptions,
  type Word,
} from '@lockstep/runtime';
import { claudeCodeSettings, type Endpoint } from '@lockstep/settings';
import { srtDomains } from '@lockstep/targets';
import type { Anchor } from '@lockstep/trust';
import { recordLazily } from '../../activity/lazy.js';
import type { Root } from '../../host/root.js';
import { isInsideSandbox } from '../../host/sandbox.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { markRun } from '../../threads/mark-run.js';
import { BlockNotices } from './block-notices.js';
import { findCaller, surroundingsOf, type FoundCaller } from './caller.js';
import { Companions } from './companions.js';
import { followPolicy, type Granted } from './follow-policy.js';
import { gitLimits } from './git-limits.js';
import { watchNewSubmodules } from './new-submodules.js';
import { notice, noticeWhenSeen, refusal, releaseNotices } from './notices.js';
import { relaySignals, type SignalRelay } from './relay-signals.js';

/** The command stays in the terminal's job, which gets these from the terminal itself. */
const FROM_TERMINAL = ['SIGINT', 'SIGQUIT', 'SIGWINCH'];

/** The device's policy, verified again by this process. */
export interface HeldPolicy {
  anchor: Anchor;
  trust: Granted;
}

export interface Job extends Pick<StartOptions, 'extension' | 'input'> {
  caller: FoundCaller;
  command: readonly Word[];
  env: NodeJS.ProcessEnv;
  /** What to run where the policy lets it go without a sandbox. Null refuses instead. */
  unsandboxed: readonly string[] | null;
  /** The settings that it runs under. Default: the policy's. */
  settingsOf?: (content: PolicyContent) => JsonObject;
  /** The extension's name in activity. It is asked for only once a host is refused. */
  nameOf?: () => string;
  /** Passes the command's output on. An exit code from it replaces the command's. */
  relay?: (output: Readable) => Promise<number | undefined>;
}

export type ExtensionJob = Job & Required<Pick<Job, 'extension'>>;

/** Runs `command` under the device's policy and returns its exit code. It throws only before the command starts. */
export async function run(root: Root, command: readonly string[]): Promise<number> {
  const held = await verifiedPolicy(root);
  const caller = findCaller(root);
  // A sandbox hides settings files, which is no fault of theirs.
  if (!isInsideSandbox(root)) warnAbout(caller, root);
  // Under `--root`, the command's `~` must be the one that the rules are about.
  const home = root.folder !== null && caller.listed ? { HOME: caller.home } : {};
  const env = {
    ...process.env,
    ...home,
    ...variablesOf(claudeCodeSettings(held.trust.grant.revision.content)),
  };
  await markRun(root);
  return runUnderPolicy(root, held, { caller, command: rawArguments(command), env, unsandboxed: command });
}

export async function runUnderPolicy(root: Root, { anchor, trust }: HeldPolicy, job: Job): Promise<number> {
  const { caller, command, env, extension, input, relay, settingsOf = claudeCodeSettings } = job;
  const { grant } = trust;
  let inForce = contentInForce(root, trust, grant);
  const policy = settingsOf(inForce);
  let rules = rulesFor(policy, caller);
  const signals = relaySignals();
  const blocks = new BlockNotices(root);
  let name: string | undefined;
  const record = ({ host, port }: Endpoint, outcome: ActivityOutcome): void =>
    recordLazily(root, { kind: 'connect', host, port, outcome, extension: (name ??= job.nameOf?.()) });
  // An extension may run all day, while the user clones submodules of their own.
  const checkSubmodules = extension
    ? null
    : watchNewSubmodules(caller.project, () => gitLimits(inForce, caller, {}));
  const companions = new Companions(root, job);
  const sandbox = await startUnderPolicy({
    policy: { name: grant.policy.name, settings: policy },
    rules,
    caller,
    surroundings: surroundingsOf(root, caller),
    extension,
    env,
    command,
    input,
    pipeOutput: relay !== undefined,
    companion: (place) => companions.start(place),
    onWarning: notice,
    learning: {
      rulesNow: () => (inForce.learn ? rules : null),
      onLearned: (endpoint) => record(endpoint, 'would-block'),
    },
    onBlocked: (blocked) => {
      record(blocked, 'blocked');
      blocks.host(blocked, rules, inForce);
    },
  });
  if (sandbox.outcome !== 'started') {
    const interrupted = signals.interrupted();
    if (interrupted !== null) return interrupted;
    if (sandbox.outcome === 'refused') throw refusal(sandbox.code, sandbox.message);
    if (!job.unsandboxed) throw refusal('sandbox-unavailable', `It cannot be confined: ${sandbox.why}`);
    notice(`Running unsandboxed: ${sandbox.why}`);
    if (extension) process.chdir(extension.folder);
    return runAsIs(job.unsandboxed, env, signals);
  }

  signals.to((signal) => sandbox.signal(signal));
  const stopFollowing = followPolicy(root, anchor, trust, ({ policy: { name, revision } }, content) => {
    if (JSON.stringify(content) === JSON.stringify(inForce)) return;
    const next = rulesFor(settingsOf(content), caller);
    const [before, after] = [srtDomains(rules), srtDomains(next)];
    sandbox.updateDomains(after);
    const hasSwitched = content.learn !== inForce.learn;
    [rules, inForce] = [next, content];
    if (hasSwitched || JSON.stringify(before) !== JSON.stringify(after)) {
      const how = content.learn ? ' It is learning, so unlisted hosts are let through and recorded.' : '';
      noticeWhenSeen(`New connections now follow the domain lists of ${name}, revision ${revision}.${how}`);
    }
  });
  const [code, overruled] = await Promise.all([
    sandbox.ended.finally(stopFollowing),
    sandbox.output && relay?.(sandbox.output),
  ]);
  await checkSubmodules?.();
  const explanations = await companions.finish(code, inForce);
  releaseNotices();
  explanations.forEach(notice);
  // A hook's exit code is an answer, and its stderr goes to the model.
  if (code !== 0 && code < 127 && !extension) blocks.paths([...rules.dropped, ...sandbox.dropped], inForce);
  return overruled ?? code;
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

function warnAbout({ listed, sources }: FoundCaller, root: Root): void {
  if (!listed)
    notice('Your uid is in no account list, so no user settings apply and "~" denies cover every home.');
  for (const source of sources) {
    if (source.state !== 'invalid' && source.state !== 'unreadable') continue;
    const line = source.state === 'invalid' ? `:${source.line}` : '';
    notice(`${root.inside(source.file) ?? source.file}${line} is skipped because ${source.reason}.`);
  }
}

/** Runs a command with no sandbox, and returns its exit code. */
export async function runAsIs(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  signals: SignalRelay,
): Promise<number> {
  const onTerminal = [0, 1, 2].some(isatty);
  try {
    const child = spawn(program, args, { stdio: 'inherit', env });
    signals.to((signal) => {
      if (!onTerminal || !FROM_TERMINAL.includes(signal)) child.kill(signal);
    });
    return await exitCodeOf(child);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    notice(`${program}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code})`}`);
    return code === 'ENOENT' ? 127 : 126;
  }
}

/** The last of this process's arguments, as given. Node replaces bytes that are not UTF-8; Linux still has them. */
function rawArguments(decoded: readonly string[]): readonly Word[] {
  if (process.platform !== 'linux' || !decoded.some((word) => word.includes('\ufffd'))) return decoded;
  const all = readFileSync('/proc/self/cmdline', 'latin1').split('\0').slice(0, -1);
  const raw = all.slice(-decoded.length).map((word) => Buffer.from(word, 'latin1'));
  return decoded.map((word, index) => (raw[index]?.toString() === word ? raw[index] : word));
}
