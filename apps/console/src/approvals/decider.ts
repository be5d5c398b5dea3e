import type { Decider } from '@lockstep/protocol';
import { useSession } from '../api/session.js';

/** The signed-in person, as the server sees them when it asks whether a change is their own. */
export function useDecider(): Decider {
  const { name, seenBy } = useSession();
  return { name, holders: [name, ...seenBy] };
}
