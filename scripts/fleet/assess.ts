// The agent's own evaluation, over a made-up machine.
import { deviceEvaluator, installedPolicy } from '@lockstep/targets';
import type { Opening } from '@lockstep/model';
import { withExceptions } from '@lockstep/settings';
import { sha256Hex, type Report, type Trust } from '@lockstep/trust';
import { layoutOf } from '../../apps/agent/src/host/layout.js';
import type { Scan } from '../../apps/agent/src/scan/scan.js';
import { comparer } from '../../apps/agent/src/scan/scanner/monitor.js';
import { doubtWithoutPolicy, joinScan, monitoringOf } from '../../apps/agent/src/report/assess.js';
import { deviceOf, userOf, type Profile } from './profile.js';

export type Assessed = Pick<Report, 'installedHash' | 'locks' | 'findings' | 'survey' | 'monitoring'>;

const known = new Map<string, Assessed>();

/** The same inputs give the same object. */
export function assess(profile: Profile, trust: Trust, now: Date): Assessed {
  const exceptions = (trust.lease?.exceptions ?? [])
    .filter(({ expiresAt }) => Date.parse(expiresAt) > now.getTime())
    .map(({ kind, value }) => ({ kind, value }));
  const key = JSON.stringify([profile, trust.grant?.policy.digest, trust.monitored?.policy, exceptions]);
  const assessed = known.get(key) ?? evaluate(profile, trust, exceptions, now);
  known.set(key, assessed);
  return assessed;
}

function evaluate(profile: Profile, trust: Trust, exceptions: Opening[], now: Date): Assessed {
  const file = layoutOf(profile.platform).managedFile;
  const [policy = null, monitored] = [trust.grant, trust.monitored].map(
    (held) =>
      held && installedPolicy(withExceptions(held.revision.content, exceptions), file, profile.platform),
  );
  const installed = policy && JSON.stringify(policy.settings);
  const [device, user] = [{ ...deviceOf(profile, installed), policy }, userOf(profile)];
  const evaluateFor = deviceEvaluator(device);
  const { sandbox, clients } = device;
  const account = { name: user.name, home: user.home, uid: 1000, gid: 1000 };
  const scan: Scan = {
    startedAt: now.toISOString(),
    device: { kind: 'device', evaluation: evaluateFor(), sandbox, clients, accounts: [account], watched: [] },
    accounts: [
      {
        kind: 'account',
        account,
        evaluation: evaluateFor(user),
        omittedExtensions: 0,
        compared: monitored ? comparer(device, monitored)(user) : undefined,
        projects: user.projects.length,
        omittedFindings: 0,
        clients: [],
        watched: [],
      },
    ],
    monitored: trust.monitored ? { policy: trust.monitored.policy } : undefined,
  };
  const { locks, findings, survey } = joinScan(scan);
  return {
    installedHash: installed && sha256Hex(installed),
    locks: doubtWithoutPolicy(locks, trust),
    findings,
    survey,
    monitoring: monitoringOf(scan),
  };
}
