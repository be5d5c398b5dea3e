// Devices: enrolment, reports, findings, history, alerts and pools.
export { AlertRepository } from './alerts/alert.repository.js';
export { DeviceAlerts } from './alerts/device-alerts.js';
export { Behind } from './behind/behind.js';
export { DEVICES_ENTITIES, DevicesModule } from './devices.module.js';
export { FindingRepository, type Override } from './findings/finding.repository.js';
export { OverrideRepository } from './findings/override.repository.js';
export { ObservationRepository } from './history/observation.repository.js';
export { windowOf } from './history/window.js';
export { countOf, countWithLock, DeviceCounts } from './list/device-counts.js';
export { Pools } from './pools/pools.js';
export { unheardRequest } from './proofs/proof-requests.js';
export { DeviceCredentials } from './records/device-credentials.js';
export { fleetConditions, joined, type Condition } from './records/device-filter.js';
export { deviceCloned, deviceRevoked, noSuchDevice } from './records/device-problems.js';
export type { DeviceRecord } from './records/device.entity.js';
export { DeviceRepository, type DeviceLeaseFields, type Sender } from './records/device.repository.js';
export { offsetPage } from './records/offset-page.js';
