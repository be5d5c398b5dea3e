// Running an installation: settings, health, backup and restore, retention and alerts.
export { Destinations } from './alerts/destinations.js';
export * from './backup/index.js';
export { ClockWatch } from './clock/clock-watch.js';
export { OPERATIONS_ENTITIES, OperationsModule } from './operations.module.js';
export { boundaryOf, Retention } from './retention/retention.js';
