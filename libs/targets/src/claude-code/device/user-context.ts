import type { ExtensionJudge } from '../extensions/judge.js';
import type { Client } from '../host.js';
import type { Gates } from '../rules/gates.js';
import type { Defeats } from './defeat.js';
import type { Intent } from './intent.js';
import type { UserSnapshot } from './snapshot.js';

/** What is worked out once for a user, and then serves to judge each of their entries. */
export interface UserContext {
  user: UserSnapshot;
  intent: Intent;
  gates: Gates;
  defeats: (project: string) => Defeats;
  extensions: ExtensionJudge;
  /** Those that this user can run. */
  clients: readonly Client[];
}
