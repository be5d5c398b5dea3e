import { Module } from '@nestjs/common';
import { KeysModule } from '../keys/keys.module.js';
import { AuditModule } from './audit.module.js';
import { NotaryController } from '../keys/notary.controller.js';
import { Notary } from '../keys/notary.js';

/** Apart from `AuditModule`, because it needs the keys, whose changes are audited. */
@Module({
  imports: [AuditModule, KeysModule],
  controllers: [NotaryController],
  providers: [Notary],
  exports: [Notary],
})
export class NotaryModule {}
