import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../devices/device-records.module.js';
import { ExceptionsModule } from '../exceptions/exceptions.module.js';
import { FleetModule } from '../fleet/fleet.module.js';
import { ForgesModule } from '../forges/forges.module.js';
import { KeysModule } from '../keys/keys.module.js';
import { PoliciesModule } from '../policies/policies.module.js';
import { LeasesController } from './leases.controller.js';
import { Leases } from './leases.js';
import { LongPoll } from './long-poll.js';
import { Standings } from './standings.js';

@Module({
  imports: [DeviceRecordsModule, ExceptionsModule, FleetModule, ForgesModule, KeysModule, PoliciesModule],
  controllers: [LeasesController],
  providers: [Leases, LongPoll, Standings],
})
export class LeasesModule {}
