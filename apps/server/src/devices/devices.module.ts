import { Module } from '@nestjs/common';
import { ApprovalsModule } from '../approvals/index.js';
import { ArchiveModule } from '../archive/index.js';
import { AuditModule } from '../audit/index.js';
import { KeysModule } from '../keys/index.js';
import { PoliciesModule } from '../policies/index.js';
import { AlertRepository, AlertRow } from './alerts/alert.repository.js';
import { DeviceAlerts } from './alerts/device-alerts.js';
import { ContactRepository, Contacts, DeviceContactRow } from './records/contacts.js';
import { DeviceCredentials } from './records/device-credentials.js';
import { DeviceRegister } from './list/device-register.js';
import { DeviceRow, DeviceStateRow } from './records/device.entity.js';
import { DeviceRepository } from './records/device.repository.js';
import { DevicesController, RegisterController } from './list/devices.controller.js';
import { Devices } from './list/devices.js';
import { Admissions } from './enrollment/admissions.js';
import { EnrollmentTokens } from './enrollment/enrollment-tokens.js';
import { EnrollmentController } from './enrollment/enrollment.controller.js';
import { EnrollmentRepository, EnrollmentRow } from './enrollment/enrollment.repository.js';
import { DeviceEvents, DeviceEventsController } from './events/device-events.js';
import { EventRepository } from './events/event.repository.js';
import { ExtensionRow } from './extensions/extension-rows.js';
import { ExtensionRepository } from './extensions/extension.repository.js';
import { ExtensionsController } from './extensions/extensions.controller.js';
import { FindingRepository, FindingRow } from './findings/finding.repository.js';
import { FindingsController } from './findings/findings.controller.js';
import { OverrideRepository } from './findings/override.repository.js';
import { Behind } from './behind/behind.js';
import { BehindRepository } from './behind/behind.repository.js';
import { DeviceCounts } from './list/device-counts.js';
import { DeviceHistory } from './history/device-history.js';
import { ObservationRepository, ObservationRow } from './history/observation.repository.js';
import { LabelRepository } from './labels/label.repository.js';
import { LabelsController } from './labels/labels.controller.js';
import { PoolRepository } from './pools/pool.repository.js';
import { Pools, PoolsController } from './pools/pools.js';
import { DeviceProofRepository, DeviceProofRow } from './proofs/device-proof.repository.js';
import { ProofRequests, ProofsController } from './proofs/proof-requests.js';
import { Clones } from './reports/clones.js';
import { ReportStore } from './reports/report-store.js';
import { ReportRepository, ReportRow } from './reports/report.repository.js';
import { Reports, ReportsController } from './reports/reports.js';

export const DEVICES_ENTITIES = [
  AlertRow,
  DeviceContactRow,
  DeviceProofRow,
  DeviceRow,
  DeviceStateRow,
  EnrollmentRow,
  ExtensionRow,
  FindingRow,
  ObservationRow,
  ReportRow,
];

@Module({
  imports: [ArchiveModule, AuditModule, KeysModule, ApprovalsModule, PoliciesModule],
  controllers: [
    DeviceEventsController,
    DevicesController,
    EnrollmentController,
    ExtensionsController,
    FindingsController,
    LabelsController,
    PoolsController,
    ProofsController,
    RegisterController,
    ReportsController,
  ],
  providers: [
    Admissions,
    AlertRepository,
    Behind,
    BehindRepository,
    Clones,
    ContactRepository,
    Contacts,
    DeviceAlerts,
    DeviceCounts,
    DeviceCredentials,
    DeviceEvents,
    DeviceHistory,
    DeviceProofRepository,
    DeviceRegister,
    DeviceRepository,
    Devices,
    EnrollmentRepository,
    EnrollmentTokens,
    EventRepository,
    ExtensionRepository,
    FindingRepository,
    LabelRepository,
    ObservationRepository,
    OverrideRepository,
    PoolRepository,
    Pools,
    ProofRequests,
    ReportRepository,
    ReportStore,
    Reports,
  ],
  exports: [
    AlertRepository,
    Behind,
    DeviceAlerts,
    DeviceCounts,
    DeviceRepository,
    FindingRepository,
    ObservationRepository,
    OverrideRepository,
    Pools,
  ],
})
export class DevicesModule {}
