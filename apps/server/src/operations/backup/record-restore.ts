import type { RestoreOutcome } from '@lockstep/protocol';
import { nextNumber } from '@lockstep/trust';
import { AuditRepository, SYSTEM } from '../../audit/index.js';
import { RestoreRepository } from '../../leases/index.js';
import { FleetStateRepository, type Database } from '../../platform/index.js';
import { RolloutRepository } from '../../policies/index.js';

const REASON = 'The database was restored, and this rollout may have been stopped after the backup.';

/**
 * Notes in the caller's transaction that everything after `takenAt` is lost. Where that time is not known, the last
 * audit event gives it: whatever a lease depends on changes only with one.
 */
export async function recordRestore(database: Database, takenAt: Date | null): Promise<RestoreOutcome> {
  const restores = new RestoreRepository(database);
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
  await restores.add(lostAfter);
  const revived = await restores.countRevived();
  // A rollout that ran to its end would count as a publish, and give every device an older revision.
  const pausedRollouts = await new RolloutRepository(database).pauseRunning(REASON);

  const outcome = { lostAfter, lastEvent, revived, pausedRollouts };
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
