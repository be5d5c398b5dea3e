// The policy key `learn`: how it is checked and compared.
import type { PolicyContent } from '@lockstep/model';
import type { Change } from '@lockstep/targets';

export const LEARN = 'learn';

export function* learnChanges(before: PolicyContent | null, after: PolicyContent): Generator<Change> {
  if (before?.learn === after.learn) return;
  yield after.learn
    ? {
        key: LEARN,
        direction: 'widens',
        message:
          'The policy learns: the domain lock is off, and unlisted hosts are let through and recorded.',
      }
    : {
        key: LEARN,
        direction: 'tightens',
        message: 'The policy stops learning: unlisted hosts are blocked.',
      };
}
