import type { Approval } from '@lockstep/protocol';
import type { ApprovalRecord } from './approval.entity.js';
import type { Assessment } from './change.js';

export function viewOf(record: Omit<ApprovalRecord, 'position'>): Approval {
  const { id, kind, state, requestedBy, barred, decidedBy, comment } = record;
  const { summary, concerns, binding } = record.assessment as Assessment;
  return {
    id,
    kind,
    summary,
    state,
    requestedBy,
    barred,
    requestedAt: record.requestedAt.toISOString(),
    expiresAt: record.expiresAt.toISOString(),
    concerns,
    binding,
    decidedBy,
    decidedAt: record.decidedAt?.toISOString() ?? null,
    comment,
  };
}
