import type { Labels } from '@lockstep/model';
import { deviceRoutes, type Client, type FleetFilter } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { InvalidArgumentError, type Command } from 'commander';
import type * as z from 'zod';
import { addLabel } from '../arguments.js';

export interface FleetFlags {
  label?: Labels;
  policy?: string;
}

export function withFleetOptions(command: Command): Command {
  return command
    .option('--label <key=value>', 'only devices with this label; repeat for more', addLabel)
    .option('--policy <name>', 'only devices that hold this policy');
}

export function fleetFilterOf({ label = {}, policy }: FleetFlags): FleetFilter {
  return { label: Object.entries(label).map(([key, value]) => `${key}=${value}`), policy };
}

/** Reads an option that may be repeated, or given a list with commas. */
export function addEach<T>(schema: z.ZodType<T>): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => {
    const parsed = schema.array().safeParse(text.split(','));
    if (!parsed.success) throw new InvalidArgumentError(parsed.error.issues[0]?.message ?? '');
    return [...earlier, ...parsed.data];
  };
}

export const DEVICE = ['<device>', 'its id, the start of its id, or its hostname'] as const;

/** The id of the one device that `name` means. Devices choose their own hostnames, so a whole id always wins. */
export async function findDevice(client: Client, name: string): Promise<string> {
  if (/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(name)) return name.toLowerCase();
  const { items } = await client.call(deviceRoutes.list, { query: { name, limit: 10 } });
  const [match, ...others] = items;
  if (!match) throw new CommandError('not-found', `No device has the id or hostname "${name}".`);
  if (others.length > 0) {
    const ids = items.map(({ id }) => id).join(', ');
    throw new CommandError('ambiguous', `"${name}" fits several devices. Give one id: ${ids}.`);
  }
  return match.id;
}
