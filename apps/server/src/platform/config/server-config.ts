import type { ForgeConfig } from './forges.js';
import type { LogLevel } from '../log.js';
import type { SlackSettings, WebhookSettings } from './webhook.js';
import type { OidcConfig } from './oidc.js';

export interface Tls {
  /** In PEM: the server's certificate, then any others of its chain. */
  cert: string;
  key: string;
}

/** The checked configuration. docs/reference/configuration.md describes each value. */
export abstract class ServerConfig {
  abstract readonly host: string;
  abstract readonly port: number;
  abstract readonly publicUrl: string | undefined;
  abstract readonly dataDir: string;
  abstract readonly databaseUrl: string | undefined;
  abstract readonly masterKey: Uint8Array | undefined;
  abstract readonly nextMasterKey: Uint8Array | undefined;
  abstract readonly checkpointMs: number;
  abstract readonly webhook: WebhookSettings | undefined;
  abstract readonly slack: SlackSettings | undefined;
  abstract readonly silentMs: number;
  abstract readonly adminToken: string | undefined;
  abstract readonly oidc: OidcConfig | undefined;
  abstract readonly liftTwoPersonRule: boolean;
  abstract readonly tls: Tls | undefined;
  abstract readonly behindProxy: boolean;
  abstract readonly leaseMs: number;
  abstract readonly maxPolls: number;
  abstract readonly requestMs: number;
  abstract readonly retentionMonths: number;
  abstract readonly activityRetentionDays: number;
  abstract readonly forges: ForgeConfig[];
  abstract readonly logLevel: LogLevel;
}
