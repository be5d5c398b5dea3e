import { Module } from '@nestjs/common';
import { PoliciesModule } from '../policies.module.js';
import { DraftsController } from './drafts.controller.js';
import { Drafts } from './drafts.js';

@Module({ imports: [PoliciesModule], controllers: [DraftsController], providers: [Drafts] })
export class DraftsModule {}
