import { Module } from '@nestjs/common';
import { FleetModule } from '../../platform/fleet/fleet.module.js';
import { PoliciesModule } from '../policies.module.js';
import { LineupReader } from './lineup-reader.js';
import { LineupController } from './lineup.controller.js';
import { LineupRepository } from './lineup.repository.js';

@Module({
  imports: [FleetModule, PoliciesModule],
  controllers: [LineupController],
  providers: [LineupReader, LineupRepository],
})
export class LineupModule {}
