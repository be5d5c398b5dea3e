import { policyRoutes, type Publication, type Submitted } from '@lockstep/protocol';
import { digestCell } from '@lockstep/reporting';
import { table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { answerWaiting } from '../changes/answer.js';
import { wholeNumber } from '../arguments.js';
import { proofsOf, withProofOption, type ProofFlags } from '../prove/attached.js';
import { finishPublish } from '../rollouts/finish-publish.js';
import { paceOf, withPaceOptions, type PaceFlags } from '../rollouts/publish-options.js';
import { connect } from '../session/connect.js';
import { addPlanCommand } from './plan.js';
import {
  BASE_HELP,
  explainRefusal,
  requestFor,
  withRequestArguments,
  type RequestFlags,
} from './plan-request.js';
import { formatProblems } from '../policy-files/problems.js';

export function addPublishCommands(policy: Command): void {
  addPlanCommand(policy);
  withPaceOptions(withProofOption(withRequestArguments(policy.command('publish'))))
    .description('check, sign and publish policies, all or none')
    .action((paths: string[], flags: RequestFlags & PaceFlags & ProofFlags, command: Command) => {
      const body = { ...paceOf(flags), ...requestFor(paths, flags), ...proofsOf(flags) };
      return report(command, connect().submit(policyRoutes.publish, { body }));
    });
  policy
    .command('rollback')
    .description("publish an old revision's source again, against today's parent")
    .argument('<name>')
    .argument('<revision>', 'the revision to restore', wholeNumber(1))
    .option('--base <revision>', BASE_HELP, wholeNumber(1))
    .action((name: string, revision: number, { base }: { base?: number }, command: Command) =>
      report(
        command,
        connect().submit(policyRoutes.rollback, { params: { name }, body: { revision, base } }),
      ),
    );
}

async function report(command: Command, call: Promise<Submitted<Publication>>): Promise<void> {
  const submitted = await call.catch(explainRefusal);
  if (!submitted.shipped) return answerWaiting(command, submitted);
  const publication = { shipped: true, ...submitted.result };
  const { policies, removed, problems } = publication;
  const rows = [...policies, ...removed.map((policy) => ({ ...policy, outcome: 'removed' }))].map(
    ({ name, revision, digest, outcome }) => [name, revision, digestCell(digest), { state: outcome }],
  );
  await finishPublish(command, publication, () =>
    [
      ...(problems.length > 0 ? [formatProblems(problems), ''] : []),
      table(['policy', 'revision', 'digest', 'outcome'], rows),
    ].join('\n'),
  );
}
