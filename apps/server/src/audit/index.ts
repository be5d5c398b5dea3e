// The append-only, hash-chained audit trail.
export { AUDIT_ENTITIES, AuditModule } from './audit.module.js';
export { AuditRepository, SYSTEM } from './audit.repository.js';
