// What each device is told to enforce, by long poll or by file.
export { LeasesModule } from './leases.module.js';
export { RestoreRepository } from './restore.repository.js';
