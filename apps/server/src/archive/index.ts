// Where signed reports and their states rest once they are taken: reading, packing and pruning them.
export { ARCHIVE_ENTITIES, ArchiveModule } from './archive.module.js';
export { ReportArchive } from './report-archive.js';
export type { ArchivedReport, ReportDates } from './report-pack.js';
export { ReportPacker, type Rerun } from './report-packer.js';
export { ReportPruner } from './report-pruner.js';
