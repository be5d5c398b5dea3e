import type { FleetFilter } from '@lockstep/protocol';
import type { Labels } from '@lockstep/model';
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
