import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { FleetModule } from '../../platform/fleet/fleet.module.js';
import { KeysModule } from '../../keys/keys.module.js';
import { PoliciesModule } from '../../policies/policies.module.js';
import { WebhookModule } from '../../operations/webhook/webhook.module.js';
import { CensusRepository } from './census.repository.js';
import { MetricsController } from './metrics.controller.js';
import { Metrics } from './metrics.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, FleetModule, KeysModule, PoliciesModule, WebhookModule],
  controllers: [MetricsController],
  providers: [CensusRepository, Metrics],
})
export class MetricsModule {}
