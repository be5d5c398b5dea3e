import { Module } from '@nestjs/common';
import { ReportPackRow, ReportStateRow } from './archive.entity.js';
import { ReportArchive } from './report-archive.js';
import { ReportPacker } from './report-packer.js';
import { ReportPruner } from './report-pruner.js';

export const ARCHIVE_ENTITIES = [ReportPackRow, ReportStateRow];

const SERVICES = [ReportArchive, ReportPacker, ReportPruner];

@Module({ providers: SERVICES, exports: SERVICES })
export class ArchiveModule {}
