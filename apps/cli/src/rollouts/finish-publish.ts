import { type ErrorCode } from '@lockstep/model';
import { commitText, newerAgentText, type Publication, type Submitted } from '@lockstep/protocol';
import { digestCell, policyCell } from '@lockstep/reporting';
import { answer, CommandError, count, plain, table, wantsJson } from '@lockstep/terminal';
import type { Command } from 'commander';
import { answerWaiting } from '../changes/answer.js';
import { diffSections } from '../changes/diff-view.js';
import { formatProblems } from '../policy-files/problems.js';
import { connect } from '../session/connect.js';
import type { WaitFlags } from './publish-options.js';
import { devicesSection, stageCell, timeSpan } from './views.js';
import { waitForDecision } from './wait-for-decision.js';
import { waitForDevices, type Waited } from './wait.js';

/** Prints what became of a publish or a rollback. Under `--wait` it follows it through approval to the devices. */
export async function finishPublish(command: Command, submitted: Submitted<Publication>): Promise<void> {
  const { wait, timeout } = command.opts<WaitFlags>();
  if (!wait) {
    if (!submitted.shipped) return answerWaiting(command, submitted);
    return answer(command, { shipped: true, ...submitted.result }, () => page(submitted.result));
  }

  const [client, narrates] = [connect(), !wantsJson(command)];
  const deadline = performance.now() + (timeout ?? Infinity) * 1000;
  if (narrates && !submitted.shipped) answerWaiting(command, submitted);
  const { publication, approval } = submitted.shipped
    ? { publication: submitted.result, approval: undefined }
    : await waitForDecision(client, submitted.approval, deadline);
  const approved = approval ? `\n${plain(`Approved by ${approval.decidedBy}.`)}\n\n` : '';
  if (narrates) process.stdout.write(`${approved}${page(publication)}\n\n`);

  const left = timeout === undefined ? undefined : (deadline - performance.now()) / 1000;
  const waited = await waitForDevices(client, publication, left);
  const result = { shipped: true, ...publication, approval, ...waited };
  const failure = failureOf(waited);
  if (failure) throw new CommandError(...failure, { json: result, text: summary(waited) });
  answer(command, result, () => summary(waited));
}

function page(publication: Publication): string {
  const { policies, removed, wouldRemove = [], problems } = publication;
  const rows = [
    ...policies,
    ...removed.map((policy) => ({ ...policy, outcome: 'removed' })),
    ...wouldRemove.map((policy) => ({ ...policy, outcome: 'would be removed' })),
  ].map(({ name, revision, digest, outcome }) => [name, revision, digestCell(digest), { state: outcome }]);
  return [
    formatProblems(problems),
    ...diffSections(policies),
    table(['policy', 'revision', 'digest', 'outcome'], rows),
    newerAgentText(publication),
    ...notes(publication).map(plain),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function notes({
  policies,
  rollout,
  superseded = [],
  endsMonitoring = [],
  monitored,
  wouldRemove = [],
  commit,
}: Publication): string[] {
  const when = rollout?.endedAt === null ? ' once the rollout completes' : '';
  const lines = [
    ...(commit ? [`From git commit ${commitText(commit, 'short')}.`] : []),
    ...superseded.map((id) => `This took the place of rollout ${id}.`),
    ...endsMonitoring.map((each) => `This ends the monitoring of ${policyCell(each)}${when}.`),
  ];
  if (rollout?.state === 'completed')
    lines.push(`Rollout ${rollout.id} is complete. ${rollout.reason ?? ''}`.trim());
  else if (rollout)
    lines.push(
      `Rollout ${rollout.id} is at stage ${stageCell(rollout)}. Follow it: lockstep rollout show ${rollout.id}`,
    );
  if (!monitored) return lines;
  const first = policies.find(({ outcome }) => outcome !== 'unchanged');
  const kept = wouldRemove.map(
    ({ name }) => `${name} stays in force. See what its deletion would stop: lockstep policy monitor ${name}`,
  );
  if (!first && kept.length > 0)
    return [...lines, 'Monitored only: nothing is installed or deleted.', ...kept];
  return [
    ...lines,
    first
      ? `Monitored only: nothing is installed. See what it would stop: lockstep policy monitor ${first.name}`
      : 'This means the same as what is in force, so there is nothing to monitor, and its text was not saved.',
    ...(first
      ? [
          'Monitoring records no traffic. To see which hosts people use, publish with learn: true and without --monitor.',
        ]
      : []),
    ...kept,
  ];
}

function summary({ delivery: { devices, arrived, behind, seconds } }: Waited): string {
  const took = seconds
    ? ` They took ${timeSpan(seconds.median)} (median), ${timeSpan(seconds.p99)} (99th percentile).`
    : '';
  const reached = `Reached ${arrived.toLocaleString('en-US')} of ${count(devices, 'device')}.${took}`;
  return [reached, devicesSection('Behind', behind, devices - arrived)].filter(Boolean).join('\n');
}

function failureOf({ rollout, delivery }: Waited): [code: ErrorCode, message: string] | null {
  if (rollout?.state === 'halted' || rollout?.state === 'aborted' || rollout?.state === 'superseded') {
    const { id, state, reason } = rollout;
    return [`rollout-${state}`, `Rollout ${id} was ${state}. ${reason} See: lockstep rollout show ${id}`];
  }
  if (delivery.withdrawn.length > 0)
    return ['superseded', `A later change replaced ${delivery.withdrawn.map(policyCell).join(', ')}.`];
  if (rollout && rollout.state !== 'completed')
    return [
      'wait-timeout',
      `The wait ran out. Rollout ${rollout.id} is still ${rollout.state}, at stage ${stageCell(rollout)}.`,
    ];
  const behind = delivery.devices - delivery.arrived;
  if (behind > 0 && behind === delivery.needNewerAgent)
    return [
      'needs-newer-agent',
      `${count(behind, 'device')} cannot take it without a newer agent. The publish stands.`,
    ];
  return behind > 0
    ? ['wait-timeout', `The wait ran out with ${count(behind, 'device')} behind. The publish stands.`]
    : null;
}
