import { digestSchema } from '@lockstep/model';
import * as z from 'zod';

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

/** The marks that differ, in words, or null. One that only one side has shows nothing. */
export function changedMarks(known: Marks | null | undefined, seen: Marks | undefined): string | null {
  const changed = marksSchema
    .keyof()
    .options.filter((name) => known?.[name] && seen?.[name] && known[name] !== seen[name]);
  return changed.length > 0 ? changed.map((name) => WORDS[name]).join(' and ') : null;
}
