import { createHmac } from 'node:crypto';
import type { Marks, PublicKey } from '@lockstep/trust';
import type { Root } from './root.js';
import { hardwareIdOf, machineIdOf, serialOf } from './serial.js';

/** Keyed to the device, so that they cannot be matched with what any other program knows of the machine. */
export function marksOf(root: Root, key: Pick<PublicKey, 'x'>): Marks {
  const values = { serial: serialOf(root), hardwareId: hardwareIdOf(root), machineId: machineIdOf(root) };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value === null ? [] : [[name, createHmac('sha256', key.x).update(`${name} ${value}`).digest('hex')]],
    ),
  );
}
