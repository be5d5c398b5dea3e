import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { DeviceRecordsModule } from '../../devices/device-records.module.js';
import { KeysModule } from '../../keys/keys.module.js';
import { PersonRecordsModule } from '../people/person-records.module.js';
import { Callers } from './callers.js';
import { Cookies } from './cookies.js';
import { DeviceCredentials } from '../../devices/device-credentials.js';
import { FirstAdmin } from './first-admin.js';
import { LocalAccess } from './local-access.js';
import { SessionController } from './session.controller.js';

@Module({
  imports: [AuditModule, DeviceRecordsModule, KeysModule, PersonRecordsModule],
  controllers: [SessionController],
  providers: [Callers, Cookies, DeviceCredentials, FirstAdmin, LocalAccess],
  exports: [Callers],
})
export class AccessModule {}
