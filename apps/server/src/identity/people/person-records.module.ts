import { Module } from '@nestjs/common';
import { PersonRepository } from './person.repository.js';
import { TokenRepository } from './token.repository.js';

@Module({ providers: [PersonRepository, TokenRepository], exports: [PersonRepository, TokenRepository] })
export class PersonRecordsModule {}
