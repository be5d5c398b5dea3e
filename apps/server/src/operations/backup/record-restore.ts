import type { RestoreOutcome, Revived } from '@lockstep/protocol';
import { nextNumber } from '@lockstep/trust';
import { AuditRepository, SYSTEM } from '../../audit/index.js';
import { FleetStateRepository, type Database } from '../../platform/index.js';

const REASON = 'The database was restored, and this rollout may have been stopped after the backup.';

const VALID: Record<keyof Revived, string> = {
  tokens: 'revoked_at IS NULL AND coalesce(expires_at > now(), true)',
  people: 'removed_at IS NULL',
  enrollments: 'revoked_at IS NULL AND expires_at > now() AND used < uses',
  devices: 'revoked_at IS NULL',
  exceptions: "state = 'approved' AND expires_at > now()",
  approvals: "state = 'pending' AND expires_at > now()",
};

/**
 * Notes in the caller's transaction that everything after `takenAt` is lost. Where that time is not known, the last
 * audit event gives it: whatever a lease depends on changes only with one.
 */
export async function recordRestore(database: Database, takenAt: Date | null): Promise<RestoreOutcome> {
  const { manager } = database;
  const [audit, fleet] = [new AuditRepository(database), new FleetStateRepository(database)];
  await database.lock('fleet');
  const { version, now } = await fleet.moment();
  await fleet.advance(nextNumber(version, now), '');
  const [last] = await audit.after(
    0,
    1,
    { to: takenAt ? new Date(takenAt.getTime() + 1).toISOString() : undefined },
    'newest',
  );
  if (!last) throw new Error('The audit trail has no event from before the backup was taken.');
  const [lostAfter, lastEvent] = [takenAt?.toISOString() ?? last.at, { id: last.id, hash: last.hash }];
  await manager.query('INSERT INTO restores (lost_after) VALUES ($1)', [lostAfter]);

  const counts = Object.entries(VALID).map(
    ([table, valid]) => `(SELECT count(*) FROM ${table} WHERE ${valid}) AS ${table}`,
  );
  const [revived] = await manager.query<[Revived]>(`SELECT ${counts.join()}`);
  // One that ran to its end would count as a publish, and give every device an older revision.
  const [paused] = await manager.query<[{ id: number; stage: number }[], number]>(
    "UPDATE rollouts SET state = 'paused', reason = $1, soak_ends_at = NULL WHERE state = 'running' RETURNING id, stage",
    [REASON],
  );
  const outcome = { lostAfter, lastEvent, revived, pausedRollouts: paused.map(({ id }) => id) };
  await audit.record({
    actor: SYSTEM,
    action: 'database.restored',
    subject: 'database',
    details: {
      ...outcome,
      revived: { ...revived },
      message: `Restored from a backup. The events and changes from ${lostAfter} (after event ${last.id}) until the restore are lost.`,
    },
  });
  return outcome;
}
