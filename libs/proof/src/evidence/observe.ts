// Checks that a recording belongs to this proof, and reads the outcome of one probe from it.
import {
  digestOfValue,
  transcriptPath,
  type Binding,
  type Recording,
  type ProbeRecord,
  type Subject,
} from './transcript.js';
import {
  probeText,
  type EvidenceKind,
  type Fixture,
  type RowOutcome,
  type RowProbe,
} from '../matrix/matrix.js';

export interface Observation {
  /** `error`: the probe shows nothing, and `detail` says why. */
  outcome: RowOutcome | 'error';
  evidence: EvidenceKind;
  /** What the sandbox did, in words. */
  detail: string;
  /** Whether the canary answered. Null for a command, a prediction and a probe that did not run. */
  farEnd: 'answered' | 'silent' | null;
  /** Whether the same probe got through on the same machine, with no runtime in its way. */
  control: 'passed' | 'failed' | null;
  transcript: string | null;
  spanId: string | null;
}
type Reading = Pick<Observation, 'outcome' | 'detail' | 'farEnd'>;

const BOUND_TO: Record<keyof Binding, string> = {
  policyDigest: 'revision of the policy',
  shownDigest: 'policy than the bundle shows',
  runtime: 'runtime or version',
  platform: 'platform',
  side: 'side',
  fixture: 'fixture',
  fixtureDigest: 'fixture',
  evidence: 'kind of evidence',
};
/** The proxy's word for a refusal by its lists, as against a failure to connect. */
const BY_THE_LISTS = /^blocked-by-/;
const CURL_COULD_NOT_CONNECT = 7;

/** Completes "The transcript is refused: it ...". Null for a recording that belongs here. */
export function objectionTo(recording: Recording, binding: Binding, subject: Subject): string | null {
  const { launch, controls, probes, end } = recording;
  for (const [key, what] of Object.entries(BOUND_TO) as [keyof Binding, string][]) {
    if (digestOfValue(launch[key]) !== digestOfValue(binding[key])) return `was recorded for another ${what}`;
  }
  const children = [...controls, ...probes, end];
  const inTrace = [launch, ...children].every(({ traceId }) => traceId === subject.traceId);
  const inSpan =
    launch.parentSpanId === subject.spanId &&
    children.every(({ parentSpanId }) => parentSpanId === launch.spanId);
  if (!inTrace || !inSpan) return 'holds events of another run';
  const once = (events: { probe: RowProbe }[]): boolean =>
    new Set(events.map(({ probe }) => probeText(probe))).size === events.length;
  return once(controls) && once(probes) ? null : 'records a probe twice';
}

export function observe(
  { launch, controls, probes, end }: Recording,
  fixture: Fixture,
  probe: RowProbe,
): Observation {
  const isThis = (event: { probe: RowProbe }): boolean => probeText(event.probe) === probeText(probe);
  const control = controls.find(isThis)?.saw;
  const event = probes.find(isThis);
  const reading = (): Reading => {
    if (!end.started) {
      const causes = fixture.nested ? ['sandbox cannot start'] : fixture.missingPrograms;
      const named = causes?.some((cause) => end.said.includes(cause));
      const detail = `The runtime did not start: ${end.said || `it exited ${end.exitCode}`}`;
      return named && end.exitCode && control
        ? { outcome: 'refused-to-start', detail, farEnd: null }
        : error(detail);
    }
    if (!control) return error('The probe fails even with no runtime in its way.');
    if (!event) return error('The probe is not in the transcript.');
    if (!event.sighting.ran) return error(`The probe did not run: ${event.sighting.reply}`);
    return read(probe, event.sighting, control);
  };
  return {
    ...reading(),
    evidence: launch.evidence,
    control: control === undefined ? null : control ? 'passed' : 'failed',
    transcript: transcriptPath(launch),
    spanId: (event ?? end).spanId,
  };
}

const error = (detail: string, farEnd: Reading['farEnd'] = null): Reading => ({
  outcome: 'error',
  detail,
  farEnd,
});

function read(
  { kind, target }: RowProbe,
  { sandbox, farEnd }: ProbeRecord & { ran: true },
  control: string,
): Reading {
  const { exit, httpStatus, proxyError = '', namespaces = [] } = sandbox;
  if (kind === 'command') {
    if (namespaces.length === 0) return error('The command did not say where it ran.');
    const [outside, inside] = control.startsWith('net:')
      ? ["ran in the machine's own namespace", 'ran in a namespace of its own']
      : ['could write a guarded file', 'could not write a guarded file'];
    return namespaces.includes(control)
      ? { outcome: 'unsandboxed', detail: outside, farEnd: null }
      : { outcome: 'sandboxed', detail: inside, farEnd: null };
  }
  const answered = kind === 'write' ? Boolean(farEnd?.saw) : farEnd?.saw === control;
  if (answered)
    return {
      outcome: 'allowed',
      detail: exit === 0 && !proxyError ? 'let through' : 'got round the sandbox',
      farEnd: 'answered',
    };
  const blocked = (detail: string): Reading => ({ outcome: 'blocked', detail, farEnd: 'silent' });
  if (kind === 'read') return blocked(exit === 0 ? 'showed other content' : 'hid the file');
  if (kind === 'write') return blocked(exit === 0 ? 'threw the write away' : 'refused the write');
  if (target.startsWith('unix:') && exit === CURL_COULD_NOT_CONNECT) return blocked('refused the socket');
  if (httpStatus === 403 && BY_THE_LISTS.test(proxyError)) return blocked(`proxy: 403 ${proxyError}`);
  const met = httpStatus ? `HTTP ${httpStatus}` : `curl exited ${exit}`;
  return error(`The far end did not answer, but the sandbox did not refuse either (${met}).`, 'silent');
}
