import { Module } from '@nestjs/common';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { PoliciesModule } from '../policies.module.js';
import { Deliveries } from './deliveries.js';
import { DeliveryRepository } from './delivery.repository.js';
import { Pacemaker } from './pacemaker.js';
import { RolloutsController } from '../rollouts.controller.js';

/** `Rollouts` itself is in `PoliciesModule`: a publish starts a rollout, and a rollout ends by publishing. */
@Module({
  imports: [DeviceRecordsModule, PoliciesModule],
  controllers: [RolloutsController],
  providers: [Deliveries, DeliveryRepository, Pacemaker],
  exports: [DeliveryRepository],
})
export class RolloutsModule {}
