// A readout as each inventory tool takes it.
import { LOCK_NAMES, LOCK_STATES, VERDICTS } from '@lockstep/model';
import { VERSION } from '@lockstep/protocol';
import { xmlText } from '@lockstep/targets';
import { plain } from '@lockstep/terminal';
import { FRESHNESS, type Readout } from './readout.js';

export const FORMATS = { jamf, intune, prometheus } satisfies Record<string, (readout: Readout) => string>;

/** The bare word when compliant, so that a smart group can match it exactly. */
function jamf({ verdict, reasons }: Readout): string {
  const value = reasons.length > 0 ? `${verdict}: ${reasons.join(' ')}` : verdict;
  return `<result>${xmlText(plain(value).replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd'))}</result>`;
}

/** One flat line, all in ASCII: Windows PowerShell reads a program's output in the console's code page. */
function intune(readout: Readout): string {
  const { verdict, result, daemon, policy, locks } = readout;
  return JSON.stringify({
    LockstepVerdict: verdict,
    LockstepResult: result,
    LockstepDaemon: daemon,
    LockstepPolicyState: readout.policyCurrent ? 'current' : 'in-doubt',
    LockstepPolicy: policy?.name ?? '',
    LockstepRevision: policy?.revision ?? 0,
    LockstepSandbox: locks.sandbox,
    LockstepDomains: locks.domains,
    LockstepReadPaths: locks.readPaths,
    LockstepFailIfUnavailable: locks.failIfUnavailable,
    LockstepScannedAt: readout.scannedAt ?? '',
    LockstepReason: readout.reasons.join(' '),
    LockstepVersion: VERSION,
  }).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

type Sample = [labels: Record<string, string>, value: number | boolean];

function prometheus({ verdict, result, daemon, policy, locks, scannedAt }: Readout): string {
  const oneOf = (label: string, all: readonly string[], actual: string, others = {}): Sample[] =>
    all.map((each) => [{ ...others, [label]: each }, each === actual]);
  return [
    gauge('verdict', "1 for the device's verdict.", oneOf('verdict', VERDICTS, verdict)),
    gauge(
      'lock',
      "1 for each lock's state.",
      LOCK_NAMES.flatMap((lock) => oneOf('state', LOCK_STATES, locks[lock], { lock })),
    ),
    gauge('result', '1 for the state of the last result.', oneOf('state', FRESHNESS, result)),
    gauge('daemon_running', '1 while the daemon runs.', [[{}, daemon === 'running']]),
    gauge(
      'scan_timestamp_seconds',
      'When the last scan began.',
      scannedAt === null ? [] : [[{}, Date.parse(scannedAt) / 1000]],
    ),
    gauge(
      'policy_revision',
      'The revision that the device holds.',
      policy ? [[{ policy: policy.name, digest: policy.digest }, policy.revision]] : [],
    ),
    gauge('build_info', "The agent's version.", [[{ version: VERSION }, 1]]),
  ].join('\n');
}

function gauge(suffix: string, help: string, samples: Sample[]): string {
  const name = `lockstep_agent_${suffix}`;
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(
      ([key, text]) => `${key}="${plain(text).replace(/["\\]/g, '\\$&')}"`,
    );
    return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${Number(value)}`;
  });
  return [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, ...lines].join('\n');
}
