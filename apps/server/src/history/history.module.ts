import { Module } from '@nestjs/common';
import { LockChangeRepository } from './lock-change.repository.js';
import { LockHistory } from './lock-history.js';

@Module({ providers: [LockChangeRepository, LockHistory], exports: [LockHistory] })
export class HistoryModule {}
