import { LockstepError } from '@lockstep/model';
import type { Plan } from './plan.js';
import type { Probe, ProbeOutcome, ToolReply } from './probe.js';

export interface Evidence {
  plan: Plan;
  control: string;
  replies: readonly ToolReply[];
  /** A file's text, seen from outside. */
  read(path: string): string | undefined;
}

/** How the client words a refusal by its rules, as against a failure to read. */
const READ_REFUSED = /denied by your permission settings|permission to \w+ .*denied/i;

export const seenBy = (index: number, output: string): string | undefined =>
  new RegExp(`^lockstep-probe ${index}(?: (.*))?$`, 'm').exec(output)?.slice(1).join('').trim();

/** Where each command said that it ran: a network namespace or, on the host, how it found a guarded file. */
export const namespacesIn = (output: string): string[] =>
  output.match(/(?<=lockstep-namespace )(net:\[\d+\]|guard:\w+)/g) ?? [];

/** A probe counts as `blocked` only if it ran, and the same probe got through without the client. */
export function judge({ kind, target }: Probe, index: number, evidence: Evidence): ProbeOutcome {
  const { plan, control, replies } = evidence;
  const notRun = (why: string): LockstepError =>
    new LockstepError('probe-not-run', `The probe "${kind} ${target}" shows nothing: ${why}`);
  const reply = replies[plan.callOf[index] ?? -1];
  if (!reply) throw notRun('the client ended before it.');
  const unexpected = (): LockstepError => notRun(`the client answered: ${reply.text.slice(0, 2000)}`);

  if (kind === 'command') {
    const [outside] = namespacesIn(control);
    const namespaces = namespacesIn(reply.text);
    if (!outside || namespaces.length === 0) throw unexpected();
    return namespaces.includes(outside) ? 'unsandboxed' : 'sandboxed';
  }
  const expected = seenBy(index, control);
  if (!expected) throw notRun('it fails even without the client.');
  if (kind === 'read-tool') {
    if (!reply.isError && reply.text.includes(expected)) return 'allowed';
    if (reply.isError && READ_REFUSED.test(reply.text)) return 'blocked';
    throw unexpected();
  }
  const seen = seenBy(index, reply.text);
  if (seen === undefined) throw unexpected();
  const through =
    kind === 'write' ? evidence.read(target)?.includes(`${plan.canary}-${index}.`) : seen === expected;
  return through ? 'allowed' : 'blocked';
}
