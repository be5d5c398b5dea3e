import { valueAt } from '@lockstep/model';
import { OBSERVED_CLIENT } from '@lockstep/settings';
import type { DiskView } from '../../aliases/other-paths.js';
import {
  availabilityOn,
  isModelled,
  runningClients,
  stoppedBy,
  whyNotModelled,
  whyUntried,
  type Availability,
  type Client,
} from '../host.js';
import type { Learning } from '../learning.js';
import type { EffectiveSandbox, SandboxInput } from '../rules/effective-sandbox.js';
import type { PathRule } from '../rules/path-rules.js';
import { rejectionOf } from '../sources/rejection.js';
import { describeSource, MAKE_READABLE, type Origin, type SettingsSource } from '../sources/source.js';
import { answer, type Explanation, type Outcome } from '../../probe.js';

export interface ExplainInput extends SandboxInput {
  /** Default: available. */
  sandbox?: Availability;
  /** Default: a current one. */
  clients?: readonly Client[];
  /** As in a `ProjectSnapshot`. */
  sharedGit?: string | undefined;
  /** Without it, nothing is said of second mounts, or of how much a wildcard matches. */
  view?: DiskView;
  /** What makes missing granted folders, if anything does. `run` also gives its command a private /tmp. */
  preparedBy?: 'run' | 'launcher' | undefined;
  /** Set when the policy learns. */
  learning?: Learning | undefined;
  /** What the runtime denies beyond its settings. */
  alsoDenied?: readonly PathRule[];
}

const CONFINED: Outcome[] = ['blocked', 'sandboxed', 'refused-to-start'];

const wholeFile = ({ scope, file }: SettingsSource): Origin => ({ scope, file, key: '', value: null });

/** What settles every probe before any rule is looked at; `unsandboxed` where nothing is sandboxed. */
export function explainStart(rules: EffectiveSandbox, input: ExplainInput): Explanation | undefined {
  const refused = input.runtime === 'claude-code' ? clientStart(rules, input) : undefined;
  if (refused) return refused;
  const unread = input.sources.find((source) => source.state === 'unscanned');
  if (unread)
    return answer('unknown', `${describeSource(unread)} ${unread.fix ?? MAKE_READABLE}`, wholeFile(unread));

  if (rules.exemptBy.length > 0) {
    return answer('unsandboxed', `The sandbox is switched off on ${input.platform}.`, ...rules.exemptBy);
  }
  const enabled = rules.values.get('sandbox.enabled')?.origin;
  if (!rules.enabled) return sandboxOff(rules, enabled);

  const sandbox = availabilityOn(input.platform, input.sandbox);
  if (sandbox.state === 'available') return undefined;
  if (sandbox.state === 'unknown') return answer('unknown', whyUntried(sandbox), enabled);
  const cause = `The sandbox cannot start: ${sandbox.reason}. ${sandbox.fix}`;
  if (sandbox.state === 'failing' && input.runtime === 'claude-code') {
    return answer('unknown', `${cause} Until then the client starts, and its commands fail.`, enabled);
  }
  const gate = rules.values.get('sandbox.failIfUnavailable')?.origin;
  return answer(rules.failIfUnavailable ? 'refused-to-start' : 'unsandboxed', cause, gate ?? enabled);
}

/** What a current client would confine, an older one beside it may not. */
export function forEveryClient(
  result: Explanation,
  { managed }: EffectiveSandbox,
  { runtime, clients = [] }: ExplainInput,
): Explanation {
  const other = runningClients(managed, clients).find((client) => !isModelled(client));
  if (!other || runtime !== 'claude-code' || !CONFINED.includes(result.outcome)) return result;
  return {
    ...result,
    outcome: 'unknown',
    reason: `${whyNotModelled(other)} With a current client: ${result.reason}`,
  };
}

function sandboxOff({ managed }: EffectiveSandbox, enabled: Origin | undefined): Explanation {
  if (enabled) return answer('unsandboxed', 'The sandbox is switched off.', enabled);
  const [top] = managed.inForce;
  if (top && managed.shadowed.length > 0) {
    const reason = `${top.file} does not turn the sandbox on, and shadows the managed sources below it.`;
    return answer('unsandboxed', reason, wholeFile(top));
  }
  const skipped = managed.consulted.filter(({ state }) => state === 'empty' || state === 'unreadable');
  const reason = ['No setting turns the sandbox on.', ...skipped.map(describeSource)].join(' ');
  return answer('unsandboxed', reason, ...skipped.map(wholeFile));
}

function clientStart(
  { managed, enabled, exemptBy }: EffectiveSandbox,
  { sources, clients = [] }: ExplainInput,
): Explanation | undefined {
  if (managed.malformed)
    return answer('refused-to-start', describeSource(managed.malformed), wholeFile(managed.malformed));
  const helper = managed.values.get('policyHelper');
  if (helper)
    return answer(
      'unknown',
      "A policy helper's output replaces the managed settings. Remove it, and put what it prints in the policy.",
      helper.origin,
    );

  const running = runningClients(managed, clients);
  const [first] = running;
  if (!first) {
    const bound = stoppedBy(managed, clients[0]?.version ?? OBSERVED_CLIENT);
    return answer('refused-to-start', "The client's version is outside the required range.", bound);
  }
  if (!running.some(isModelled)) return answer('unknown', whyNotModelled(first));

  if (exemptBy.length > 0) return undefined;
  // The client would rather stop than lose sandbox settings that were asked for on its command line.
  for (const flag of sources.filter(({ scope }) => scope === 'flag')) {
    if (flag.state === 'invalid' && flag.namesSandbox) {
      return answer('refused-to-start', describeSource(flag), wholeFile(flag));
    }
    if (flag.state !== 'read' || !('sandbox' in flag.settings)) continue;
    const own = valueAt(flag.settings, ['sandbox', 'enabled']);
    const isWanted = own === undefined ? enabled : own !== false;
    const rejection = isWanted ? rejectionOf(flag) : undefined;
    if (rejection) {
      const reason = `${rejection.key} has a wrong type in ${flag.file}. Correct or remove it.`;
      return answer(rejection.certain ? 'refused-to-start' : 'unknown', reason, {
        ...wholeFile(flag),
        key: rejection.key,
      });
    }
  }
  return undefined;
}
