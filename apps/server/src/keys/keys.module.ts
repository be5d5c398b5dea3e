import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { KeyRing } from './key-ring.js';
import { KeyRepository } from './key.repository.js';
import { KeysController } from './keys.controller.js';

@Module({
  imports: [AuditModule],
  controllers: [KeysController],
  providers: [KeyRepository, KeyRing],
  exports: [KeyRing],
})
export class KeysModule {}
