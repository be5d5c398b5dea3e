import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { Clock } from './clock.js';
import { ServerConfig } from './config/server-config.js';
import { Database } from './database/database.js';
import { FleetChanges } from './fleet/fleet-changes.js';
import { FleetStateRepository, FleetStateRow } from './fleet/fleet-state.repository.js';
import { Fleet } from './fleet/fleet.js';
import { ReplicaListener } from './fleet/replica-listener.js';
import { Gate } from './http/gate.js';
import { OpenApiController } from './http/open-api.js';
import { ProblemFilter } from './http/problem-filter.js';
import { PublicAddress } from './http/listener.js';
import { ReceiptRepository, ReceiptRow } from './http/receipt.repository.js';
import { Receipts } from './http/receipts.js';
import { Log } from './log.js';
import { SettingRepository, SettingRow } from './setting.repository.js';

export const PLATFORM_ENTITIES = [FleetStateRow, ReceiptRow, SettingRow];

@Module({
  controllers: [OpenApiController],
  providers: [
    Clock,
    Fleet,
    FleetChanges,
    FleetStateRepository,
    Gate,
    PublicAddress,
    ReceiptRepository,
    Receipts,
    ReplicaListener,
    SettingRepository,
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
  exports: [Clock, Fleet, FleetChanges, PublicAddress, SettingRepository],
})
export class PlatformModule {
  /** It is global: every feature may ask for what it exports, without importing it. */
  static on(config: ServerConfig, log: Log, database: Database): DynamicModule {
    return {
      module: PlatformModule,
      global: true,
      providers: [
        { provide: ServerConfig, useValue: config },
        { provide: Log, useValue: log },
        { provide: Database, useValue: database },
      ],
      exports: [ServerConfig, Log, Database],
    };
  }
}
