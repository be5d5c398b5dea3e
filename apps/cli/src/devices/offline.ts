import { writeFileSync } from 'node:fs';
import { readSavedJson } from '@lockstep/disk';
import {
  agentRoutes,
  MAX_EXPORT_DAYS,
  offlineRoutes,
  requestFileSchema,
  type Client,
} from '@lockstep/protocol';
import { policyCell, timeCell } from '@lockstep/reporting';
import { answer, CommandError, plain } from '@lockstep/terminal';
import { InvalidArgumentError, type Command } from 'commander';
import { durationSeconds } from '../arguments.js';
import { connect } from '../session/connect.js';
import { DEVICE, findDevice } from '../selection/devices.js';

const MAX_REQUEST_LENGTH = 64 * 1024;

interface ExportFlags {
  out: string;
  expires?: number;
}

export function addOfflineCommands(devices: Command): void {
  withExportOptions(devices.command('export'))
    .description("write a device's signed lease and policy to a file, for a machine with no network")
    .argument(...DEVICE)
    .action(async (name: string, flags: ExportFlags, command: Command) => {
      const client = connect();
      await exportLease(client, await findDevice(client, name), flags, command);
    });
  withExportOptions(devices.command('admit'))
    .description('enrol a machine with no network from its request, and export its first lease')
    .argument('<request>', 'the file from "lockstep-agent enroll --request"')
    .action(admit);
}

function withExportOptions(command: Command): Command {
  return command
    .requiredOption('--out <file>', 'the file to write, for "lockstep-agent import"')
    .option(
      '--expires <time>',
      `how long the lease lasts, in s, m, h or d; ${MAX_EXPORT_DAYS}d at most`,
      leaseSeconds,
    );
}

/** Checked here too, so that `admit` enrols no machine whose lease would then be refused. */
function leaseSeconds(text: string): number {
  const seconds = durationSeconds(text);
  if (seconds <= MAX_EXPORT_DAYS * 86_400) return seconds;
  throw new InvalidArgumentError(`An exported lease lasts ${MAX_EXPORT_DAYS} days at most.`);
}

async function admit(path: string, flags: ExportFlags, command: Command): Promise<void> {
  const request = await readSavedJson(path, requestFileSchema, MAX_REQUEST_LENGTH);
  if (!request.ok) {
    throw new CommandError(
      request.code,
      `Cannot admit ${path}: ${request.reason}. "lockstep-agent enroll --request" makes the file.`,
    );
  }
  const client = connect();
  const { token, proof } = request.value;
  const { device } = await client.call(agentRoutes.enroll, { body: { token, proof } });
  await exportLease(client, device, flags, command);
}

async function exportLease(
  client: Client,
  id: string,
  { out, expires }: ExportFlags,
  command: Command,
): Promise<void> {
  const { file, ...facts } = await client.call(offlineRoutes.export, {
    params: { id },
    body: { lifetimeSeconds: expires },
  });
  try {
    writeFileSync(out, `${JSON.stringify(file, null, 2)}\n`);
  } catch (error) {
    throw new CommandError('unwritable', `Cannot write ${out} (${(error as NodeJS.ErrnoException).code}).`);
  }
  answer(command, { device: id, ...facts, file: out }, () =>
    [
      plain(
        `Wrote ${out}: ${policyCell(facts.policy)} for ${facts.hostname} (${id}), until ${timeCell(facts.expiresAt)}.`,
      ),
      'On the device, run: sudo lockstep-agent import FILE',
    ].join('\n'),
  );
}
