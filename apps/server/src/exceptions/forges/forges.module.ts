import { Module } from '@nestjs/common';
import { FleetModule } from '../../platform/fleet/fleet.module.js';
import { ForgesController } from './forges.controller.js';
import { Forges } from './forges.js';
import { MergeHints } from './merge-hints.js';
import { ThreadBranchRepository } from './thread-branch.repository.js';
import { WebhookCheck } from './webhook-check.js';

@Module({
  imports: [FleetModule],
  controllers: [ForgesController],
  providers: [Forges, MergeHints, ThreadBranchRepository, WebhookCheck],
  exports: [MergeHints],
})
export class ForgesModule {}
