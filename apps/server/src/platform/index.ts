// What every feature stands on: configuration, the database, HTTP, settings, timed jobs and batching.
export { storable } from '@lockstep/model';
export { ApiProblem, invalidField, overloaded, STATUS_OF } from './api-problem.js';
export { Clock, PLAUSIBLE_MS } from './clock.js';
export { loadConfig, masterKeySchema, readEnvironment } from './config/environment.js';
export type { ForgeConfig } from './config/forges.js';
export type { OidcConfig } from './config/oidc.js';
export { ServerConfig, type Tls } from './config/server-config.js';
export type { SlackSettings, WebhookSettings } from './config/webhook.js';
export { inMs, selectionOf } from './database/bulk.js';
export { Database } from './database/database.js';
export { MOVED_FILE } from './database/embedded/open-embedded.js';
export { connectDatabase, migrate, openDatabase } from './database/open-database.js';
export { MIGRATIONS } from './database/schema.js';
export { FleetChanges } from './fleet/fleet-changes.js';
export { FleetStateRepository, type Moment } from './fleet/fleet-state.repository.js';
export { Fleet } from './fleet/fleet.js';
export { limitHeapGrowth } from './heap.js';
export {
  bearerOf,
  hashOfSecret,
  type Identity,
  type PersonAccess,
  type PresentedToken,
} from './http/authentication.js';
export { checkJsonShape, readBody } from './http/body.js';
export { connectionLimits, connectionRefuser, keepFilesSpare } from './http/connections.js';
export { FailureLimit } from './http/failure-limit.js';
export { Gate } from './http/gate.js';
export { createAdapter, listen, PublicAddress, urlOf } from './http/listener.js';
export { pauseAfterLease } from './http/pause-after-lease.js';
export { Receipts } from './http/receipts.js';
export { pageFrom, readCursor, readPart } from './http/request-parts.js';
export { serveConsole } from './http/serve-console.js';
export { RawReply, Serves, type Answer, type Call, type Outcome } from './http/serves.js';
export { Log, reasonOf } from './log.js';
export { PLATFORM_ENTITIES, PlatformModule } from './platform.module.js';
export { Recurring } from './recurring.js';
export { SettingRepository, SETTINGS, type Setting, type SettingName } from './setting.repository.js';
export { Batcher, type Caller } from './traffic/batcher.js';
export { ConcurrencyLimit } from './traffic/concurrency-limit.js';
export { precedence } from './traffic/precedence.js';
