import { Module } from '@nestjs/common';
import { FleetChanges } from './fleet-changes.js';
import { FleetStateRepository } from './fleet-state.repository.js';
import { Fleet } from './fleet.js';
import { ReplicaListener } from './replica-listener.js';

@Module({
  providers: [Fleet, FleetChanges, FleetStateRepository, ReplicaListener],
  exports: [Fleet, FleetChanges],
})
export class FleetModule {}
