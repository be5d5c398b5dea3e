import type { DataSourceOptions } from 'typeorm';
import { AdminTokenRow } from '../access/admin-token.entity.js';
import { AuditEventRow } from '../audit/audit-event.entity.js';
import { DeviceRow } from '../devices/device.entity.js';
import { EnrollmentRow } from '../enrollment/enrollment.entity.js';
import { FindingRow } from '../findings/finding.entity.js';
import { FleetStateRow } from '../fleet/fleet-state.entity.js';
import { LockChangeRow } from '../history/lock-change.entity.js';
import { KeySetRow, PrivateKeyRow } from '../keys/key.entity.js';
import { PolicyRow, RevisionRow } from '../policies/policy.entity.js';
import { ReportRow } from '../reports/report.entity.js';
import { FirstSchema1798156800000 } from './migrations/1798156800000-first-schema.js';

export const MIGRATIONS = [FirstSchema1798156800000];

/** What both databases share. Every `bigint` here is a counter or a time in milliseconds, so it fits a number. */
export const SCHEMA = {
  type: 'postgres',
  entities: [
    AdminTokenRow,
    AuditEventRow,
    DeviceRow,
    EnrollmentRow,
    FindingRow,
    FleetStateRow,
    KeySetRow,
    LockChangeRow,
    PolicyRow,
    PrivateKeyRow,
    ReportRow,
    RevisionRow,
  ],
  migrations: MIGRATIONS,
  parseInt8: true,
  installExtensions: false,
} satisfies DataSourceOptions;
