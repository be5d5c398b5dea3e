// Turns a trial into the scratch machine's files and plan, and the machine's output into a record of each probe. Both
// runtimes use it.
import { LAYOUT, type ClientFixture, type ExtraFile } from '../machine/fixture.js';
import { namespacesIn, seenBy } from '../machine/judge.js';
import { pathOf, planProbes, type Plan, type Site } from '../machine/plan.js';
import type { MachineRun } from '../machine/run-on-machine.js';
import type { ProbeRecord } from '../evidence/transcript.js';
import { SERVER_FILE } from '../machine/probe-extensions.js';
import type { RowProbe } from '../matrix/matrix.js';
import type { Trial, TrialRun } from './runner.js';

/** The machine's own files, and settings, which an empty file must not replace. */
const ALREADY_THERE =
  /^\/etc\/(passwd|group|hosts|nsswitch\.conf|claude-code\/.*)$|\/\.claude(\.json|\/settings.*)$/;

export function stage(
  { fixture: given, probes }: Trial,
  site?: Site,
): { fixture: ClientFixture; plan: Plan } {
  const { settings, missingPrograms, startUpScript, asksToLeaveSandbox } = given;
  const plan = planProbes(probes, { asksToLeaveSandbox }, false, site);
  const written = plan.writeTargets.filter(
    (path) => !plan.readTargets.includes(path) && !ALREADY_THERE.test(path),
  );
  const files: ExtraFile[] = written.map((path) => ({ path, content: '' }));
  if (startUpScript) files.push({ path: startUpScript, content: `${LAYOUT.probeCommand} >/dev/null 2>&1\n` });
  if (probes.some(({ by }) => by === 'mcp')) files.push(SERVER_FILE);
  const args = asksToLeaveSandbox ? ['--permission-mode', 'bypassPermissions'] : [];
  return { fixture: { ...settings, files, args, missingPrograms }, plan };
}

interface Output {
  started: boolean;
  /** To the plan's calls, in order. */
  replies: readonly string[];
  said: string;
}

export function trialRunOf(
  { probes }: Trial,
  plan: Plan,
  run: Omit<MachineRun, 'stdout' | 'stderr'>,
  output: Output,
): TrialRun {
  const recordOf = ({ kind, target }: RowProbe, index: number): ProbeRecord => {
    const reply = output.replies[plan.callOf[index] ?? -1];
    const notRun = { ran: false, reply: reply ?? 'The runtime ended before this probe.' } as const;
    if (kind === 'command') {
      const namespaces = [...new Set(namespacesIn(reply ?? ''))];
      return namespaces.length > 0 ? { ran: true, sandbox: { namespaces }, farEnd: null } : notRun;
    }
    const seen = seenBy(index, reply ?? '');
    const [, exit, status, proxyError] =
      new RegExp(`^lockstep-met ${index} (\\d+) ?(\\d*) ?(\\S*)`, 'm').exec(reply ?? '') ?? [];
    if (seen === undefined || exit === undefined) return notRun;
    const mark = `${plan.canary}-${index}.`;
    // A write is judged from outside: a denied folder takes it and throws it away.
    const saw = kind !== 'write' ? seen : run.read(pathOf(target))?.includes(mark) ? mark : '';
    const sandbox = {
      exit: Number(exit),
      ...(status && { httpStatus: Number(status) }),
      ...(proxyError && { proxyError }),
    };
    return { ran: true, sandbox, farEnd: { saw } };
  };
  return {
    started: output.started,
    exitCode: run.exitCode,
    said: output.said.trim(),
    controlledAt: run.controlledAt,
    probes: probes.map((probe, index) => ({
      control: (probe.kind === 'command' ? namespacesIn(run.control)[0] : seenBy(index, run.control)) || null,
      sighting: recordOf(probe, index),
    })),
  };
}
