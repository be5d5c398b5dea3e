// How a device describes its machine, in its enrolment and in each report.
import { digestSchema, platformSchema } from '@lockstep/model';
import * as z from 'zod';

/** What a device says about itself. Nothing checks it, so it never sets a label or grants anything. */
export const machineSchema = z.object({
  hostname: z.string().min(1).max(255),
  platform: platformSchema,
  agentVersion: z.string().max(64),
  /** The hardware serial number, when the machine has one that the agent can read. */
  serial: z.string().min(1).max(128).optional(),
});
export type Machine = z.infer<typeof machineSchema>;

/** What tells a machine from its copies, as hashes keyed to the device. Each is left out when it cannot be read. */
export const marksSchema = z.object({
  serial: digestSchema.optional(),
  hardwareId: digestSchema.optional(),
  machineId: digestSchema.optional(),
});
export type Marks = z.infer<typeof marksSchema>;

const WORDS: Record<keyof Marks, string> = {
  serial: 'serial number',
  hardwareId: 'hardware id',
  machineId: 'machine id',
};

/** The marks that differ, in words, or null. A mark that only one side has does not count as a difference. */
export function changedMarks(known: Marks | null | undefined, seen: Marks | undefined): string | null {
  const changed = marksSchema
    .keyof()
    .options.filter((name) => known?.[name] && seen?.[name] && known[name] !== seen[name]);
  return changed.length > 0 ? changed.map((name) => WORDS[name]).join(' and ') : null;
}
