import { Module } from '@nestjs/common';
import { FindingRepository } from './finding.repository.js';
import { FindingsController } from './findings.controller.js';

@Module({ controllers: [FindingsController], providers: [FindingRepository], exports: [FindingRepository] })
export class FindingsModule {}
