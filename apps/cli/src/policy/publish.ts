import { policyRoutes } from '@lockstep/protocol';
import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { proofsOf, withProofOption, type ProofFlags } from '../prove/attached.js';
import { finishPublish } from '../rollouts/finish-publish.js';
import { paceOf, withPaceOptions, withWaitOptions, type PaceFlags } from '../rollouts/publish-options.js';
import { confirmSelectors } from '../selection/label-slips.js';
import { connect } from '../session/connect.js';
import { baseOption, sortBases, type Base } from './bases.js';
import { commitOf } from './commit.js';
import { addPlanCommand } from './plan.js';
import { requestFor, selectorsOf, withRequestArguments, type RequestFlags } from './plan-request.js';
import { explainRefusal } from './refusal.js';

export function addPublishCommands(policy: Command): void {
  addPlanCommand(policy);
  withWaitOptions(withPaceOptions(withProofOption(withRequestArguments(policy.command('publish')))))
    .description('check, sign and publish policies, all or none')
    .action(publish);
  withWaitOptions(policy.command('rollback').addOption(baseOption()))
    .description("publish an old revision's source again, against today's parent")
    .argument('<name>')
    .argument('<revision>', 'the revision to restore', wholeNumber(1))
    .action(rollback);
}

async function publish(
  paths: string[],
  flags: RequestFlags & PaceFlags & ProofFlags,
  command: Command,
): Promise<void> {
  const body = { ...paceOf(flags), ...requestFor(paths, flags), ...proofsOf(flags) };
  const client = connect();
  await confirmSelectors(client, selectorsOf(body));
  const commit = commitOf(paths, body.policies);
  await finishPublish(
    command,
    await client.submit(policyRoutes.publish, { body: { ...body, commit } }).catch(explainRefusal),
  );
}

async function rollback(
  name: string,
  revision: number,
  flags: { base?: Base[] },
  command: Command,
): Promise<void> {
  const { own, bases } = sortBases(flags.base ?? [], [name]);
  const request = { params: { name }, body: { revision, base: own[0], bases } };
  await finishPublish(command, await connect().submit(policyRoutes.rollback, request).catch(explainRefusal));
}
