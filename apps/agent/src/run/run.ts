import type { EffectiveSandbox } from '@lockstep/effective';
import { launch } from '@lockstep/runtime';
import { isJsonObject, type JsonObject } from '@lockstep/settings';
import { claudeCodeSettings, srtDomains } from '@lockstep/targets';
import type { Anchor, Grant } from '@lockstep/trust';
import { currentPlatform } from '../machine/platform.js';
import type { Root } from '../machine/root.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import { Blocks } from './blocks.js';
import { findCaller, type Caller } from './caller.js';
import { followPolicy } from './follow-policy.js';
import { rulesFor } from './host-rules.js';
import { notice } from './notice.js';
import { planLaunch } from './plan.js';
import { rawArguments } from './raw-arguments.js';
import { refusal } from './refusal.js';
import { relaySignals } from './relay-signals.js';
import { runUnsandboxed } from './unsandboxed.js';

/** Runs `command` under the device's policy and returns its exit code. It throws only before the command starts. */
export async function run(root: Root, command: readonly string[]): Promise<number> {
  const { anchor, grant } = await verifiedPolicy(root);
  const policy = claudeCodeSettings(grant.revision.content);
  const caller = findCaller(root);
  let rules = rulesFor(policy, caller);
  warnAbout(caller, root);

  // Under `--root`, the command's `~` must be the one that the rules are about.
  const home = root.folder !== null && caller.listed ? { HOME: caller.home } : {};
  const env = { ...process.env, ...home, ...variablesOf(policy) };
  const signals = relaySignals();
  const off = whyOff(rules, grant.policy.name);
  if (off) return runUnsandboxed(off, command, env, signals);

  const { config, discard, dropped, warnings } = planLaunch(policy, rules, root, caller);
  warnings.forEach(notice);
  const blocks = new Blocks(root);
  const sandbox = await launch({
    config,
    discard,
    env,
    command: rawArguments(command),
    home: caller.home,
    onBlocked: (blocked) => blocks.host(blocked, rules),
  });
  if (sandbox.outcome !== 'started') {
    const interrupted = signals.interrupted();
    if (interrupted !== null) return interrupted;
    if (sandbox.outcome === 'failed') {
      throw refusal(
        'sandbox-failed',
        `The sandbox works on this machine, but not with these settings in this folder: ${sandbox.reason}${hintForRoot(sandbox.reason)}`,
      );
    }
    const why = `sandbox cannot start: ${sandbox.why.reason}. ${sandbox.why.fix}`;
    if (rules.failIfUnavailable) throw refusal('sandbox-unavailable', `The ${why}`);
    return runUnsandboxed(`the ${why}`, command, env, signals);
  }

  signals.to((signal) => sandbox.signal(signal));
  const stopFollowing = followPolicy(
    root,
    anchor,
    grant,
    ({ policy: { name, revision }, revision: { content } }) => {
      const next = rulesFor(claudeCodeSettings(content), caller);
      const [before, after] = [srtDomains(rules), srtDomains(next)];
      sandbox.updateDomains(after);
      rules = next;
      if (JSON.stringify(before) !== JSON.stringify(after)) {
        notice(`New connections now follow the domain lists of ${name}, revision ${revision}.`);
      }
    },
  );
  const code = await sandbox.ended.finally(stopFollowing);
  if (code !== 0 && code < 127) blocks.paths([...rules.dropped, ...dropped]);
  return code;
}

async function verifiedPolicy(root: Root): Promise<{ anchor: Anchor; grant: Grant }> {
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
  return { anchor: loaded.device, grant };
}

function whyOff({ enabled, exemptBy }: EffectiveSandbox, name: string): string | null {
  if (exemptBy.length > 0)
    return `${currentPlatform()} is not in sandbox.enabledPlatforms of the policy ${name}.`;
  return enabled ? null : `the policy ${name} does not set sandbox.enabled.`;
}

function hintForRoot(reason: string): string {
  return process.geteuid?.() === 0 && reason.includes('Permission denied')
    ? ". In the sandbox, root has no special rights over other accounts' files. Run as the folder's owner."
    : '';
}

function warnAbout({ listed, sources }: Caller, root: Root): void {
  if (!listed)
    notice('Your uid is in no account list, so no user settings apply and "~" denies cover every home.');
  for (const source of sources) {
    if (source.state !== 'invalid' && source.state !== 'unreadable') continue;
    const line = source.state === 'invalid' ? `:${source.line}` : '';
    notice(`${root.inside(source.file) ?? source.file}${line} is skipped because ${source.reason}.`);
  }
}

function variablesOf({ env }: JsonObject): Record<string, string> {
  const entries = Object.entries(isJsonObject(env) ? env : {}).flatMap(([name, value]) =>
    typeof value === 'object' || !/^[^=\0]+$/.test(name) ? [] : [[name, String(value)] as const],
  );
  return Object.fromEntries(entries.filter(([, value]) => !value.includes('\0')));
}
