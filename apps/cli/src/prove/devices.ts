// The proofs that devices make of themselves.
import { proofRoutes } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/model';
import { answer, plain, table } from '@lockstep/terminal';
import { lastProved, proofShortfall, type RuntimeProof } from '@lockstep/trust';
import type { Command } from 'commander';
import { DEVICE, findDevice } from '../selection/devices.js';
import { connect } from '../session/connect.js';

export function addDeviceProveCommand(devices: Command): void {
  devices
    .command('prove')
    .description('ask a device to prove its locks now')
    .argument(...DEVICE)
    .action(async (name: string, _: unknown, command: Command) => {
      const client = connect();
      const asked = await client.call(proofRoutes.request, {
        params: { id: await findDevice(client, name) },
      });
      answer(command, asked, () =>
        plain(
          `Asked ${asked.hostname}. Its daemon proves at once, or else its next sync does. For the result: lockstep devices show ${asked.id.slice(0, 8)}`,
        ),
      );
    });
}

export function proofsSection(proofs: readonly RuntimeProof[]): string {
  if (proofs.length === 0) return 'It has reported no proof of the revision that it holds.';
  return [
    table(
      ['lock', 'last proved'],
      LOCK_NAMES.map((name) => [name, lastProved(proofs, name)]),
    ),
    ...proofs.filter(({ result }) => result !== 'proved').map((proof) => plain(proofShortfall(proof))),
  ].join('\n');
}
