// How a moved device is faring, as pure functions of its newest report.
import { deviceState, LOCK_NAMES, worstOfTargets, type PolicyRef } from '@lockstep/model';
import { failedProofs, proofShortfall, reportedFacts, type Reported } from '@lockstep/trust';
import { isSameRevision } from '../revisions/assignments.js';
import type { MovedDevice } from '../revisions/rollout.repository.js';

export interface Symptom {
  /** The same for as long as the same thing is wrong. */
  id: string;
  reason: string;
  /** False for a doubt, which halts nothing and vouches for nothing. */
  bad: boolean;
}

export type Health = { is: 'healthy' } | { is: 'failing' | 'awaited'; reason: string };

/** The one place that says whether a report is bad. */
export function symptomsOf(reported: Reported | null): Symptom[] {
  if (!reported) return [];
  const [locks, { refusal }] = [worstOfTargets(reported), reported];
  const symptoms = LOCK_NAMES.flatMap((name): Symptom[] => {
    const { state, reason } = locks[name];
    const bad = state === 'broken' || state === 'unavailable';
    return bad || state === 'unknown'
      ? [{ id: `${name} ${state}`, reason: `${name} is ${state}: ${reason}`, bad }]
      : [];
  });
  for (const proof of failedProofs(reported))
    symptoms.push({ id: `proof ${proof.runtime}`, reason: proofShortfall(proof), bad: true });
  if (!refusal) return symptoms;
  const what = refusal.kind === 'fault' ? 'It cannot install the revision' : 'It refused the revision';
  return [{ id: `refusal ${refusal.code}`, reason: `${what}: ${refusal.message}`, bad: true }, ...symptoms];
}

export function healthOf(device: MovedDevice, target: PolicyRef | null, now: Date): Health {
  const { reported, reportedAt, excused } = device;
  if (!reported || !reportedAt) return { is: 'awaited', reason: 'It has never reported.' };
  const fresh = symptomsOf(reported).filter(({ id }) => !excused.includes(id));
  const updated = isSameRevision(target ? reported.policy : (reported.lease?.policy ?? null), target);
  // A device that turned the revision down still reports the old one, whose locks say nothing of the new.
  const fault = fresh.find(({ id, bad }) => bad && (updated || id.startsWith('refusal ')));
  if (fault) return { is: 'failing', reason: fault.reason };
  // Silence and a wrong clock hide what its locks are now. Being behind is what `updated` already asks.
  const { hidden } = deviceState(
    { ...reportedFacts(reported), reportedAt: reportedAt.getTime() },
    now.getTime(),
  );
  if (hidden) return { is: 'awaited', reason: hidden.message };
  if (!updated) {
    const needsUpgrade = reported.refusal?.code === 'unsupported-feature';
    const reason = needsUpgrade ? 'It needs a newer agent.' : 'It has not reported the revision yet.';
    return { is: 'awaited', reason };
  }
  return fresh[0] ? { is: 'awaited', reason: fresh[0].reason } : { is: 'healthy' };
}
