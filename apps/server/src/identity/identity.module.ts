import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../approvals/index.js';
import { AuditModule } from '../audit/index.js';
import { KeysModule } from '../keys/index.js';
import { Cookies } from './access/cookies.js';
import { FirstAdmin } from './access/first-admin.js';
import { LocalAccess } from './access/local-access.js';
import { PersonCredentials } from './access/person-credentials.js';
import { SessionController, SignInController } from './sign-in/sign-in.controller.js';
import { PeopleController } from './people/people.controller.js';
import { People } from './people/people.js';
import { PersonRepository, PersonRow } from './people/person.repository.js';
import { TokenRepository, TokenRow } from './people/token.repository.js';
import { Tokens } from './people/tokens.js';
import { IdentityProvider } from './sign-in/identity-provider.js';
import { Sessions } from './sign-in/sessions.js';

export const IDENTITY_ENTITIES = [PersonRow, TokenRow];

@Module({
  imports: [AuditModule, KeysModule, ApprovalsModule],
  controllers: [PeopleController, SessionController, SignInController],
  providers: [
    Cookies,
    FirstAdmin,
    IdentityProvider,
    LocalAccess,
    People,
    PersonCredentials,
    PersonRepository,
    Sessions,
    TokenRepository,
    Tokens,
  ],
  exports: [PersonRepository, TokenRepository],
})
export class IdentityModule {}
