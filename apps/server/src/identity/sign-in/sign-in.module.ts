import { Module } from '@nestjs/common';
import { Cookies } from '../access/cookies.js';
import { AuditModule } from '../../audit/audit.module.js';
import { PublicAddress } from '../../platform/http/public-address.js';
import { PersonRecordsModule } from '../people/person-records.module.js';
import { IdentityProvider } from './identity-provider.js';
import { Sessions } from './sessions.js';
import { SignInController } from './sign-in.controller.js';

@Module({
  imports: [AuditModule, PersonRecordsModule],
  controllers: [SignInController],
  providers: [Cookies, IdentityProvider, PublicAddress, Sessions],
})
export class SignInModule {}
