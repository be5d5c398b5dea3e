import type { DataSourceOptions } from 'typeorm';
import { ApprovalRow } from '../../approvals/approval.entity.js';
import { AuditEventRow } from '../../audit/audit-event.entity.js';
import { DeviceContactRow } from '../../devices/device-contact.entity.js';
import { DeviceStateRow } from '../../devices/device-state.entity.js';
import { DeviceRow } from '../../devices/device.entity.js';
import { EnrollmentRow } from '../../devices/enrollment/enrollment.entity.js';
import { ExceptionRow } from '../../exceptions/exception.entity.js';
import { ExtensionRow } from '../../devices/extensions/extension.entity.js';
import { FindingRow } from '../../devices/findings/finding.entity.js';
import { FleetStateRow } from '../fleet/fleet-state.entity.js';
import { ThreadBranchRow } from '../../exceptions/forges/thread-branch.entity.js';
import { LockChangeRow } from '../../devices/history/lock-change.entity.js';
import { ObservationRow } from '../../devices/history/observation.entity.js';
import { KeySetRow, PrivateKeyRow } from '../../keys/key.entity.js';
import { MonitorRow } from '../../policies/revisions/monitor.entity.js';
import { FleetSampleRow } from '../../insights/overview/fleet-sample.entity.js';
import { PersonRow } from '../../identity/people/person.entity.js';
import { TokenRow } from '../../identity/people/token.entity.js';
import { PolicyRow, RevisionRow } from '../../policies/revisions/policy.entity.js';
import { DeviceProofRow } from '../../devices/proofs/device-proof.entity.js';
import { RevisionProofRow } from '../../policies/publishing/proofs/revision-proof.entity.js';
import { ReportRow } from '../../devices/reports/report.entity.js';
import { RolloutDeviceRow, RolloutRow } from '../../policies/revisions/rollout.entity.js';
import { RetentionRow } from '../../operations/retention/retention.entity.js';
import { SettingRow } from '../settings/setting.entity.js';
import { FirstSchema1798156800000 } from './migrations/1798156800000-first-schema.js';
import { People1798170000000 } from './migrations/1798170000000-people.js';
import { AuditChain1798172100000 } from './migrations/1798172100000-audit-chain.js';
import { Rollouts1798173000000 } from './migrations/1798173000000-rollouts.js';
import { Compliance1798174000000 } from './migrations/1798174000000-compliance.js';
import { ThreadBranches1798174500000 } from './migrations/1798174500000-thread-branches.js';
import { DeviceProofs1798176100000 } from './migrations/1798176100000-device-proofs.js';
import { RevisionProofs1798176200000 } from './migrations/1798176200000-revision-proofs.js';
import { Exceptions1798176000000 } from './migrations/1798176000000-exceptions.js';
import { TokenSessions1798191000000 } from './migrations/1798191000000-token-sessions.js';
import { Overview1798192133000 } from './migrations/1798192133000-overview.js';
import { RevokedDevices1798193353000 } from './migrations/1798193353000-revoked-devices.js';
import { DeviceStates1798194507000 } from './migrations/1798194507000-device-states.js';
import { ClonesAndPools1798194963000 } from './migrations/1798194963000-clones-and-pools.js';
import { Restores1798195828000 } from './migrations/1798195828000-restores.js';
import { Extensions1798761600000 } from './migrations/1798761600000-extensions.js';

export const MIGRATIONS = [
  FirstSchema1798156800000,
  People1798170000000,
  AuditChain1798172100000,
  Rollouts1798173000000,
  Compliance1798174000000,
  ThreadBranches1798174500000,
  Exceptions1798176000000,
  DeviceProofs1798176100000,
  RevisionProofs1798176200000,
  TokenSessions1798191000000,
  Overview1798192133000,
  RevokedDevices1798193353000,
  DeviceStates1798194507000,
  ClonesAndPools1798194963000,
  Restores1798195828000,
  Extensions1798761600000,
];

/** What both databases share. Every `bigint` here is a counter or a time in milliseconds, so it fits a number. */
export const SCHEMA = {
  type: 'postgres',
  entities: [
    ApprovalRow,
    AuditEventRow,
    DeviceContactRow,
    DeviceProofRow,
    DeviceRow,
    DeviceStateRow,
    EnrollmentRow,
    ExceptionRow,
    ExtensionRow,
    FindingRow,
    FleetSampleRow,
    FleetStateRow,
    KeySetRow,
    LockChangeRow,
    MonitorRow,
    ObservationRow,
    PersonRow,
    PolicyRow,
    PrivateKeyRow,
    ReportRow,
    RetentionRow,
    RevisionProofRow,
    RevisionRow,
    RolloutDeviceRow,
    RolloutRow,
    SettingRow,
    TokenRow,
    ThreadBranchRow,
  ],
  migrations: MIGRATIONS,
  parseInt8: true,
  installExtensions: false,
} satisfies DataSourceOptions;
