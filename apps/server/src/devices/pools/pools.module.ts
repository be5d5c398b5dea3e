import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../device-records.module.js';
import { PoolRepository } from './pool.repository.js';
import { PoolsController } from './pools.controller.js';
import { Pools } from './pools.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule],
  controllers: [PoolsController],
  providers: [PoolRepository, Pools],
  exports: [Pools],
})
export class PoolsModule {}
