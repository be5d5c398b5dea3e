import type { DataSourceOptions } from 'typeorm';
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
import { OneHistory1798783200000 } from './migrations/1798783200000-one-history.js';
import { ReportGaps1798804800000 } from './migrations/1798804800000-report-gaps.js';
import { SuspendedCredentials1798869600000 } from './migrations/1798869600000-suspended-credentials.js';
import { LabelHistory1798869700000 } from './migrations/1798869700000-label-history.js';
import { ClosedRequests1798869800000 } from './migrations/1798869800000-closed-requests.js';
import { KnownTime1798869900000 } from './migrations/1798869900000-known-time.js';
import { Receipts1798870000000 } from './migrations/1798870000000-receipts.js';
import { PolicyTexts1798870100000 } from './migrations/1798870100000-policy-texts.js';
import { Overrides1798870200000 } from './migrations/1798870200000-overrides.js';
import { InsideSandbox1798880000000 } from './migrations/1798880000000-inside-sandbox.js';
import { CommitsAndDeletions1798880100000 } from './migrations/1798880100000-commits-and-deletions.js';
import { Activity1798890000000 } from './migrations/1798890000000-activity.js';
import { Alerts1798890100000 } from './migrations/1798890100000-alerts.js';
import { ReportArchive1798900000000 } from './migrations/1798900000000-report-archive.js';
import { CheckedApprovals1798900300000 } from './migrations/1798900300000-checked-approvals.js';
import { ReportAllowance1798900100000 } from './migrations/1798900100000-report-allowance.js';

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
  OneHistory1798783200000,
  ReportGaps1798804800000,
  SuspendedCredentials1798869600000,
  LabelHistory1798869700000,
  ClosedRequests1798869800000,
  KnownTime1798869900000,
  Receipts1798870000000,
  PolicyTexts1798870100000,
  Overrides1798870200000,
  InsideSandbox1798880000000,
  CommitsAndDeletions1798880100000,
  Activity1798890000000,
  Alerts1798890100000,
  ReportArchive1798900000000,
  CheckedApprovals1798900300000,
  ReportAllowance1798900100000,
];

/** What both databases share. Every `bigint` here is a counter or a time in milliseconds, so it fits a number. */
export const DATABASE_OPTIONS = {
  type: 'postgres',
  migrations: MIGRATIONS,
  parseInt8: true,
  installExtensions: false,
} satisfies DataSourceOptions;

/** The classes that describe tables. Each top folder lists its own. */
export type Entities = (new () => object)[];
