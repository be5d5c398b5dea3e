export { checkSandbox, type Availability, type CanaryOptions } from './availability.js';
export { isWithin, lineage, realLocation } from './host-paths.js';
export type { Unavailable, UnavailableCause } from './unavailable.js';
