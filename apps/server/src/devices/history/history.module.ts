import { Module } from '@nestjs/common';
import { LockChangeRepository } from './lock-change.repository.js';
import { LockHistory } from './lock-history.js';
import { ObservationRepository } from './observation.repository.js';

@Module({
  providers: [LockChangeRepository, LockHistory, ObservationRepository],
  exports: [LockHistory, ObservationRepository],
})
export class HistoryModule {}
