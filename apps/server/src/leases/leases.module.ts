import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/index.js';
import { DevicesModule } from '../devices/index.js';
import { ExceptionsModule } from '../exceptions/index.js';
import { KeysModule } from '../keys/index.js';
import { PoliciesModule } from '../policies/index.js';
import { LeaseExports } from './lease-exports.js';
import { LeaseInputReader } from './lease-inputs.js';
import { LeasesController } from './leases.controller.js';
import { Leases } from './leases.js';
import { LongPoll } from './long-poll.js';
import { RestoreGaps } from './restore-gaps.js';
import { RestoreRepository } from './restore.repository.js';

@Module({
  imports: [AuditModule, KeysModule, PoliciesModule, DevicesModule, ExceptionsModule],
  controllers: [LeasesController],
  providers: [RestoreRepository, LeaseExports, Leases, LongPoll, RestoreGaps, LeaseInputReader],
})
export class LeasesModule {}
