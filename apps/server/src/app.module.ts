// The server's top folders, lowest first. Each imports only those before it, and only through their `index.ts`.
import { Module, type DynamicModule } from '@nestjs/common';
import { ACTIVITY_ENTITIES, ActivityModule } from './activity/index.js';
import { APPROVALS_ENTITIES, ApprovalsModule } from './approvals/index.js';
import { ARCHIVE_ENTITIES, ArchiveModule } from './archive/index.js';
import { AUDIT_ENTITIES, AuditModule } from './audit/index.js';
import { DEVICES_ENTITIES, DevicesModule } from './devices/index.js';
import { EXCEPTIONS_ENTITIES, ExceptionsModule } from './exceptions/index.js';
import { IDENTITY_ENTITIES, IdentityModule } from './identity/index.js';
import { INSIGHTS_ENTITIES, InsightsModule } from './insights/index.js';
import { KEYS_ENTITIES, KeysModule } from './keys/index.js';
import { LeasesModule } from './leases/index.js';
import { OPERATIONS_ENTITIES, OperationsModule } from './operations/index.js';
import { Database, Log, PLATFORM_ENTITIES, PlatformModule, ServerConfig } from './platform/index.js';
import { POLICIES_ENTITIES, PoliciesModule } from './policies/index.js';

export const ENTITIES = [
  ...PLATFORM_ENTITIES,
  ...AUDIT_ENTITIES,
  ...KEYS_ENTITIES,
  ...APPROVALS_ENTITIES,
  ...IDENTITY_ENTITIES,
  ...ARCHIVE_ENTITIES,
  ...POLICIES_ENTITIES,
  ...DEVICES_ENTITIES,
  ...EXCEPTIONS_ENTITIES,
  ...ACTIVITY_ENTITIES,
  ...OPERATIONS_ENTITIES,
  ...INSIGHTS_ENTITIES,
];

@Module({})
export class AppModule {
  static on(config: ServerConfig, log: Log, database: Database): DynamicModule {
    return {
      module: AppModule,
      imports: [
        PlatformModule.on(config, log, database),
        AuditModule,
        KeysModule,
        ApprovalsModule,
        IdentityModule,
        ArchiveModule,
        PoliciesModule,
        DevicesModule,
        ExceptionsModule,
        LeasesModule,
        ActivityModule,
        OperationsModule,
        InsightsModule,
      ],
    };
  }
}
