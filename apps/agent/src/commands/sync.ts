// `sync`, and how its result is printed by `enroll` and `import` too.
import { answer, plain, state } from '@lockstep/terminal';
import type { Command } from 'commander';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { nameOf } from '../report/verdict.js';
import { sync, type SyncResult } from '../round/sync.js';

export function addSyncCommand(program: Command): void {
  program
    .command('sync')
    .description('pull the policy once, install it, evaluate the locks and report')
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('sync');
      const result = await sync(root);
      answer(command, result, () => describeSync(result));
    });
}

export function describeSync({ policy, changed, verdict, doubts, retired }: SyncResult): string {
  const installed = changed ? 'Verified and installed' : retired ? 'Keeps' : 'Up to date with';
  return [
    ...(policy ? [`${installed} ${plain(nameOf(policy))} in ${LAYOUT.managedFile}.`] : []),
    ...(retired ? ['This ephemeral device has synced once and retired. Its policy stays.'] : []),
    ...doubts.map(plain),
    `Verdict: ${state(verdict)}.${verdict === 'compliant' ? '' : ' For the reasons, run: lockstep-agent status'}`,
  ].join('\n');
}
