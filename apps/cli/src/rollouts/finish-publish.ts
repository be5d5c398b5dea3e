import { type ErrorCode } from '@lockstep/model';
import { newerAgentText, type Publication } from '@lockstep/protocol';
import { policyCell } from '@lockstep/reporting';
import { answer, CommandError, count, plain, wantsJson } from '@lockstep/terminal';
import type { Command } from 'commander';
import { connect } from '../session/connect.js';
import type { PaceFlags } from './publish-options.js';
import { stageCell, stragglersSection, timeSpan } from './views.js';
import { waitForDevices, type Waited } from './wait.js';

/** Prints a publication, whose table `page` gives, and under `--wait` follows it to the devices. */
export async function finishPublish(
  command: Command,
  publication: Publication,
  page: () => string,
): Promise<void> {
  const { wait, timeout } = command.opts<PaceFlags>();
  const text = (): string =>
    [page(), newerAgentText(publication), ...notes(publication).map(plain)].filter(Boolean).join('\n\n');
  if (!wait) return answer(command, publication, text);

  if (!wantsJson(command)) process.stdout.write(`${text()}\n\n`);
  const waited = await waitForDevices(connect(), publication, timeout);
  const result = { ...publication, ...waited };
  const failure = failureOf(waited);
  if (failure) throw new CommandError(...failure, { json: result, text: summary(waited) });
  answer(command, result, () => summary(waited));
}

function notes({ policies, rollout, superseded = [], monitored }: Publication): string[] {
  const lines = superseded.map((id) => `This took the place of rollout ${id}.`);
  if (rollout?.state === 'completed')
    lines.push(`Rollout ${rollout.id} is complete. ${rollout.reason ?? ''}`.trim());
  else if (rollout)
    lines.push(
      `Rollout ${rollout.id} is at stage ${stageCell(rollout)}. Follow it: lockstep rollout show ${rollout.id}`,
    );
  if (!monitored) return lines;
  const first = policies.find(({ outcome }) => outcome !== 'unchanged');
  return [
    first
      ? `Monitored only: nothing is installed. See what it would stop: lockstep policy monitor ${first.name}`
      : 'This is what is in force already, so there is nothing to monitor.',
  ];
}

function summary({ delivery: { devices, arrived, behind, seconds } }: Waited): string {
  const took = seconds
    ? ` They took ${timeSpan(seconds.median)} (median), ${timeSpan(seconds.p99)} (99th percentile).`
    : '';
  const reached = `Reached ${arrived.toLocaleString('en-US')} of ${count(devices, 'device')}.${took}`;
  return [reached, stragglersSection('Behind', behind, devices - arrived)].filter(Boolean).join('\n');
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
