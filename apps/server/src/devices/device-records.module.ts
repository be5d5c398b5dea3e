import { Module } from '@nestjs/common';
import { DeviceRepository } from './device.repository.js';

/** Apart from `DevicesModule`, which depends on features that themselves read devices. */
@Module({ providers: [DeviceRepository], exports: [DeviceRepository] })
export class DeviceRecordsModule {}
