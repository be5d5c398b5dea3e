import type { Report } from '@lockstep/trust';
import type { DeviceRecord } from '../records/device.entity.js';

/** A device's new reports, verified and oldest first. There is at least one. */
export interface Arrival {
  /** As it was before them. Its row is held. */
  device: DeviceRecord;
  /** With each lock's basis as the server shows it. */
  reports: Report[];
  /** The same, as received. */
  signed: string[];
}
