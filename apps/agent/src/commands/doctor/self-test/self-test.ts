// `doctor --self-test`: whether Lockstep works on this kind of system. It writes only in scratch folders, which it
// removes, and calls no server. Its result is meant for a bug report, so any text from elsewhere is scrubbed.
import { release } from 'node:os';
import type { Platform } from '@lockstep/model';
import { VERSION } from '@lockstep/protocol';
import { isSelfContained } from '@lockstep/runtime';
import { plain } from '@lockstep/terminal';
import { currentPlatform } from '../../../host/layout.js';
import type { Root } from '../../../host/root.js';
import { scan } from '../../../scan/scan.js';
import { loadPublicTrust } from '../../../state/stored-trust.js';
import { checksPage, diagnosisOf, notApplicable, type Check, type Diagnosis } from '../check.js';
import { trialPolicy } from './policy.js';
import { tryProbes } from './probes.js';
import { judgeClientSandbox, judgeScan, tryOverride } from './scans.js';
import { privateWords, scrubber } from './scrub.js';

export interface SelfTest extends Diagnosis {
  ranAt: string;
  agent: { version: string; node: string; selfContained: boolean; enrolled: boolean; asRoot: boolean };
  system: { platform: Platform; release: string; arch: string };
}

const IN_WSL = 'To try it for WSL, run this command inside a WSL2 distribution.';
const NOT_ON_WINDOWS: Check[] = [
  notApplicable('override', 'Native Windows has no lock that a setting could override.'),
  notApplicable('client-sandbox', 'Claude Code has no sandbox on native Windows.'),
  notApplicable('sandbox', '"lockstep-agent run" has no sandbox on native Windows.', IN_WSL),
  notApplicable('launcher', 'No launcher is installed on native Windows, so nothing confines extensions.'),
];

export async function selfTest(root: Root): Promise<SelfTest> {
  const [ranAt, platform] = [new Date().toISOString(), currentPlatform()];
  const loaded = await loadPublicTrust(root);
  const trust = loaded.state === 'verified' ? loaded.trust : null;
  const scanned = await scan(root, trust, { readOnly: true });
  const policy = trialPolicy(trust?.grant?.revision.content);
  const scrub = scrubber(privateWords(root, scanned, policy));
  const trials =
    platform === 'windows'
      ? NOT_ON_WINDOWS
      : [
          await tryOverride(policy),
          judgeClientSandbox(scanned.device.sandbox, scrub),
          ...(await tryProbes(policy, scrub)),
        ];
  const { ok, complete, checks } = diagnosisOf([judgeScan(root, scanned, scrub), ...trials]);
  return {
    ok,
    complete,
    ranAt,
    agent: {
      version: VERSION,
      node: process.versions.node,
      selfContained: isSelfContained(),
      enrolled: loaded.state !== 'not-enrolled',
      asRoot: (process.geteuid?.() ?? -1) === 0,
    },
    // What follows the number is whatever the kernel's builder chose.
    system: { platform, release: /^[\d.]*/.exec(release())?.[0] ?? '', arch: process.arch },
    checks,
  };
}

export function selfTestPage({ ranAt, agent, system, checks }: SelfTest): string {
  const form = agent.selfContained ? 'self-contained, on' : 'on';
  return [
    plain(
      `Self-test of lockstep-agent ${agent.version} (${form} Node ${agent.node}), ${system.platform} ${system.release} ${system.arch}, at ${ranAt}`,
    ),
    checksPage(checks, 'Every check that applies passed.'),
    'This result names no account, host or path of a user. To attach it to a bug report: lockstep-agent doctor --self-test --json > self-test.json',
  ].join('\n\n');
}
