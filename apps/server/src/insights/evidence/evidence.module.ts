import { Module } from '@nestjs/common';
import { ComplianceModule } from '../compliance/compliance.module.js';
import { KeysModule } from '../../keys/keys.module.js';
import { RetentionModule } from '../../operations/retention/retention.module.js';
import { EvidenceController } from './evidence.controller.js';
import { Evidence } from './evidence.js';
import { EvidenceRepository } from './evidence.repository.js';

@Module({
  imports: [ComplianceModule, KeysModule, RetentionModule],
  controllers: [EvidenceController],
  providers: [Evidence, EvidenceRepository],
  exports: [Evidence],
})
export class EvidenceModule {}
