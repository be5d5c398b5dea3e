import { Module } from '@nestjs/common';
import { ExtensionRepository } from './extension.repository.js';
import { ExtensionsController } from './extensions.controller.js';

@Module({
  controllers: [ExtensionsController],
  providers: [ExtensionRepository],
  exports: [ExtensionRepository],
})
export class ExtensionsModule {}
