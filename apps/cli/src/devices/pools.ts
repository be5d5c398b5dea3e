import { enrollmentRoutes, poolRoutes, type Client } from '@lockstep/protocol';
import { poolsText } from '@lockstep/reporting';
import { answer } from '@lockstep/terminal';
import type { Command } from 'commander';
import { durationSeconds, withIdFrom } from '../arguments.js';
import { connect } from '../session/connect.js';

export const POOL_HINT = "For a pool's devices: lockstep devices list --pool ID";

export function addPoolsCommand(devices: Command): void {
  devices
    .command('pools')
    .description('count ephemeral devices by the token that enrolled them')
    .option('--last <time>', 'how far back to count, in s, m, h or d; a day by default', durationSeconds)
    .action(async ({ last }: { last?: number }, command: Command) => {
      const now = Date.now();
      const query = last
        ? { from: new Date(Math.max(0, now - last * 1000)).toISOString(), to: new Date(now).toISOString() }
        : {};
      const pools = await connect().call(poolRoutes.list, { query });
      answer(command, pools, () =>
        pools.items.length > 0
          ? `${poolsText(pools)}\n${POOL_HINT}`
          : 'No ephemeral device enrolled in that time.',
      );
    });
}

/** The id of the one pool whose id starts so. */
export async function findPool(client: Client, start: string): Promise<string> {
  const tokens = await client.call(enrollmentRoutes.list, {});
  return withIdFrom(
    start,
    tokens.filter(({ ephemeral }) => ephemeral),
    'pool',
  ).id;
}
