export { checkClientSandbox, checkSandbox, type Availability, type CanaryOptions } from './availability.js';
export type { Word } from './entry-script.js';
export { exitCodeOf, launch, type Launch, type LaunchOptions, type Sandboxed } from './launch.js';
export type { BlockedHost, Domains } from './manager.js';
export { realLocation, selfAndParents } from './host-paths.js';
export type { Unavailable, UnavailableCause } from './unavailable.js';
