import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { FleetModule } from '../platform/fleet/fleet.module.js';
import { SettingRepository } from '../platform/settings/setting.repository.js';
import { KeyChanges } from './key-changes.js';
import { KeyCustody } from './key-custody.js';
import { KeyRing } from './key-ring.js';
import { KeyVault } from './key-vault.js';
import { KeyRepository } from './key.repository.js';
import { KeysController } from './keys.controller.js';
import { MasterKeys } from './master-key.js';

@Module({
  imports: [AuditModule, FleetModule],
  controllers: [KeysController],
  providers: [KeyChanges, KeyCustody, KeyRepository, KeyRing, KeyVault, MasterKeys, SettingRepository],
  exports: [KeyRing, KeyVault],
})
export class KeysModule {}
