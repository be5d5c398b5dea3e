import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/index.js';
import { KeyChanges } from './key-changes.js';
import { KeyCustody } from './key-custody.js';
import { KeyRing } from './key-ring.js';
import { KeyVault } from './key-vault.js';
import { KeyRepository, KeySetRow, PrivateKeyRow } from './key.repository.js';
import { AuditRangeController, KeysController } from './keys.controller.js';
import { MasterKeys } from './master-key.js';
import { AuditSigner } from './audit-signer.js';

export const KEYS_ENTITIES = [KeySetRow, PrivateKeyRow];

@Module({
  imports: [AuditModule],
  controllers: [KeysController, AuditRangeController],
  providers: [KeyChanges, KeyCustody, KeyRepository, KeyRing, KeyVault, MasterKeys, AuditSigner],
  exports: [KeyRing, KeyVault, MasterKeys, AuditSigner],
})
export class KeysModule {}
