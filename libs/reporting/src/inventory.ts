// What a report says of an MDM's inventory.
import { count } from '@lockstep/terminal';

export interface ListedMachine {
  line: number;
  hostname: string | null;
  /** As the file has it. */
  serial: string | null;
  owner: string | null;
}

export interface MissingMachine extends ListedMachine {
  status: 'never-enrolled' | 'enrolled-later' | 'no-longer-enrolled' | 'undetermined';
  reason: string;
}

export interface Reconciliation {
  file: string;
  /** Rows with the same serial number count once. */
  machines: number;
  enrolled: number;
  /** Part of `enrolled`. */
  enrolledByName: number;
  devicesNotListed: number;
  missing: MissingMachine[];
}

export function inventoryText({
  file,
  machines,
  enrolled,
  enrolledByName,
  devicesNotListed,
}: Reconciliation): string {
  return (
    `${file} lists ${count(machines, 'machine')}. Enrolled: ${enrolled}, of which ${enrolledByName} matched by name alone. ` +
    `Enrolled devices that it does not list: ${devicesNotListed}.`
  );
}
