// Which of an inventory's machines are enrolled. A serial number decides; a name only where there is none to compare.
import { groupBy } from '@lockstep/model';
import { usableSerial, type RosterEntry } from '@lockstep/protocol';
import { timeCell, type ListedMachine, type MissingMachine, type Reconciliation } from '@lockstep/reporting';
import type { Inventory } from './read.js';

type Absence = Pick<MissingMachine, 'status' | 'reason'>;

/** A spreadsheet took it for a number, and lost digits: `1.23457E+11`, or zeros from the sixteenth on. */
const ROUNDED = /^(\d([.,]\d+)?E\+\d+|[1-9]\d{14}0+|#+|#[A-Z/0]+[!?]?)$/;

export function reconcile(
  { file, machines: rows }: Inventory,
  roster: readonly RosterEntry[],
  at: string,
): Reconciliation {
  const bySerial = groupBy(roster, ({ serial }) => serialKey(serial));
  const machines = [...groupBy(rows, (row) => exactSerial(row, bySerial) ?? `line ${row.line}`).values()].map(
    ([first]) => first,
  );
  const withSerialOf = (machine: ListedMachine): RosterEntry[] | undefined =>
    bySerial.get(serialKey(machine.serial) ?? '');
  const listed = new Set(machines.flatMap((machine) => withSerialOf(machine) ?? []));
  const byName = groupBy(roster, (device) => (listed.has(device) ? null : nameKey(device.hostname)));
  const rivals = groupBy(machines, (machine) => (withSerialOf(machine) ? null : nameKey(machine.hostname)));

  const missing: MissingMachine[] = [];
  let enrolledByName = 0;
  for (const machine of machines) {
    const [exact, name] = [withSerialOf(machine), nameKey(machine.hostname) ?? ''];
    const comparable = exactSerial(machine, bySerial) !== null;
    // A namesake with another serial number is another machine.
    const devices =
      exact ?? (byName.get(name) ?? []).filter(({ serial }) => !comparable || serialKey(serial) === null);
    for (const device of devices) listed.add(device);
    let absence: Absence | null;
    if (devices.length === 0) absence = unmatched(machine, comparable);
    else if (!exact && (rivals.get(name)?.length ?? 0) > 1)
      absence = {
        status: 'undetermined',
        reason: 'Only its name matches a device, and other machines have that name too.',
      };
    else absence = absenceOf(devices, at);
    if (absence) missing.push({ ...machine, ...absence });
    else if (!exact) enrolledByName++;
  }
  const devicesNotListed = roster.filter((device) => !listed.has(device) && !absenceOf([device], at)).length;
  return {
    file,
    machines: machines.length,
    enrolled: machines.length - missing.length,
    enrolledByName,
    devicesNotListed,
    missing,
  };
}

function unmatched({ serial }: ListedMachine, comparable: boolean): Absence {
  if (comparable) return { status: 'never-enrolled', reason: 'No device has its serial number.' };
  if (serialKey(serial) === null)
    return { status: 'never-enrolled', reason: 'It has no serial number, and no device has its name.' };
  return {
    status: 'undetermined',
    reason:
      'A spreadsheet seems to have rounded its serial number, and no device has its name. Export the file again.',
  };
}

/** Null when one of a machine's enrolments is live at that time. */
function absenceOf(devices: readonly RosterEntry[], at: string): Absence | null {
  const ends = devices
    .filter(({ enrolledAt }) => enrolledAt <= at)
    .map(
      ({ retiredAt, revokedAt }) =>
        [retiredAt, revokedAt].filter((end) => end !== null && end <= at).sort(byText)[0] ?? null,
    );
  if (ends.includes(null)) return null;
  const end = ends.sort(byText).at(-1);
  return end
    ? { status: 'no-longer-enrolled', reason: `It was retired or revoked at ${timeCell(end)}.` }
    : { status: 'enrolled-later', reason: `It enrolled at ${timeCell(devices[0]?.enrolledAt ?? null)}.` };
}

function byText(a: string | null, b: string | null): number {
  return (a ?? '') < (b ?? '') ? -1 : 1;
}

function exactSerial({ serial }: ListedMachine, known: ReadonlyMap<string, unknown>): string | null {
  const key = serialKey(serial);
  return key !== null && ROUNDED.test(key) && !known.has(key) ? null : key;
}

/** The same for every spelling that loses nothing: `="00123"`, `'00123`, `123.0` and `123`. */
function serialKey(serial: string | null): string | null {
  const bare = usableSerial((serial ?? '').replace(/^="(.*)"$|^'(.*)$/, '$1$2'));
  const key = bare?.toUpperCase().replace(/\s/g, '');
  if (key === undefined) return null;
  const digits = /^(\d+|\d{1,3}(?:[,.']\d{3})+)(?:[.,]00?)?$/.exec(key)?.[1];
  return digits === undefined ? key : digits.replace(/\D/g, '').replace(/^0+/, '');
}

/** An MDM gives `Build-7` for `build-7.corp.example.com`. */
function nameKey(hostname: string | null): string | null {
  return hostname?.normalize().toLowerCase().split('.')[0] || null;
}
