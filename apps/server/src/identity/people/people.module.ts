import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../../approvals/approvals.module.js';
import { AuditModule } from '../../audit/audit.module.js';
import { PeopleController } from './people.controller.js';
import { People } from './people.js';
import { PersonRecordsModule } from './person-records.module.js';
import { Tokens } from './tokens.js';

@Module({
  imports: [ApprovalsModule, AuditModule, PersonRecordsModule],
  controllers: [PeopleController],
  providers: [People, Tokens],
})
export class PeopleModule {}
