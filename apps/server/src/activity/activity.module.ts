import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/index.js';
import { DevicesModule } from '../devices/index.js';
import { ActivityCache } from './activity-cache.js';
import { ActivityStore } from './activity-store.js';
import { ActivityController } from './activity.controller.js';
import {
  ClientSessionRow,
  CounterRow,
  DailyRow,
  DismissalRow,
  ShareRow,
  SubjectRow,
  TotalRow,
  TrendRow,
} from './activity.entity.js';
import { ActivityRepository } from './activity.repository.js';
import { ClientSessionRepository } from './client-session.repository.js';
import { ActivityDays } from './days.js';
import { ActivityUploads } from './uploads.js';

export const ACTIVITY_ENTITIES = [
  ClientSessionRow,
  CounterRow,
  DailyRow,
  DismissalRow,
  ShareRow,
  SubjectRow,
  TotalRow,
  TrendRow,
];

@Module({
  imports: [AuditModule, DevicesModule],
  controllers: [ActivityController],
  providers: [
    ActivityCache,
    ActivityDays,
    ActivityRepository,
    ActivityStore,
    ActivityUploads,
    ClientSessionRepository,
  ],
  exports: [ActivityCache, ActivityDays, ActivityRepository, ActivityStore],
})
export class ActivityModule {}
