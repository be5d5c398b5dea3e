import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { ExceptionsModule } from '../exceptions/exceptions.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { ForgesModule } from '../exceptions/forges/forges.module.js';
import { KeysModule } from '../keys/keys.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { Restores } from './restores.js';
import { LeaseExports } from './lease-exports.js';
import { LeasesController } from './leases.controller.js';
import { Leases } from './leases.js';
import { LongPoll } from './long-poll.js';
import { Standings } from './standings.js';

@Module({
  imports: [
    AuditModule,
    DeviceRecordsModule,
    ExceptionsModule,
    FleetModule,
    ForgesModule,
    KeysModule,
    PoliciesModule,
  ],
  controllers: [LeasesController],
  providers: [LeaseExports, Leases, LongPoll, Restores, Standings],
})
export class LeasesModule {}
