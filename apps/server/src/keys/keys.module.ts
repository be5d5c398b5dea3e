import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/index.js';
import { KeyChanges } from './key-changes.js';
import { KeyCustody } from './key-custody.js';
import { KeyRing } from './key-ring.js';
import { KeyVault } from './key-vault.js';
import { KeySetRow, PrivateKeyRow } from './key.entity.js';
import { KeyRepository } from './key.repository.js';
import { KeysController } from './keys.controller.js';
import { MasterKeys } from './master-key.js';
import { NotaryController } from './notary.controller.js';
import { Notary } from './notary.js';

export const KEYS_ENTITIES = [KeySetRow, PrivateKeyRow];

@Module({
  imports: [AuditModule],
  controllers: [KeysController, NotaryController],
  providers: [KeyChanges, KeyCustody, KeyRepository, KeyRing, KeyVault, MasterKeys, Notary],
  exports: [KeyRing, KeyVault, MasterKeys, Notary],
})
export class KeysModule {}
