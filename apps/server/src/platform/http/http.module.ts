import { Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { AccessModule } from '../../identity/access/access.module.js';
import { Gate } from './gate.js';
import { OpenApiController } from './open-api.controller.js';
import { ProblemFilter } from './problem-filter.js';

@Module({
  imports: [AccessModule],
  controllers: [OpenApiController],
  providers: [Gate, { provide: APP_FILTER, useClass: ProblemFilter }],
})
export class HttpModule {}
