import { LOCK_NAMES } from '@lockstep/settings';
import { answer, EXIT_REFUSED, plain, table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../machine/root.js';
import { readSummary } from '../state/ledger.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import { assess } from './assess.js';
import { nameOf, standingOf } from './standing.js';

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show the verdict, the policy and the four locks; exits 0 only when compliant')
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      const loaded = await loadPublicTrust(root);
      const trust = loaded.state === 'verified' ? loaded.trust : null;
      const assessment = await assess(root, trust);
      const standing = standingOf(trust, readSummary(root), assessment);
      if (loaded.state === 'not-enrolled') Object.assign(standing, { verdict: 'unmanaged', doubts: [] });
      if (loaded.state === 'refused') standing.doubts.unshift(loaded.message);
      const { verdict, policy, locks, doubts } = standing;
      answer(command, { ...standing, findings: assessment.findings }, () =>
        [
          table(null, [
            ['Verdict', { state: verdict }],
            ['Policy', policy ? nameOf(policy) : 'none'],
          ]),
          ...doubts.map(plain),
          '',
          table(
            ['lock', 'state', 'reason'],
            LOCK_NAMES.map((name) => [name, locks[name], locks[name].reason]),
          ),
        ].join('\n'),
      );
      if (verdict !== 'compliant') process.exitCode = EXIT_REFUSED;
    });
}
