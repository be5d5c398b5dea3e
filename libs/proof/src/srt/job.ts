import type { SettingsSource } from '@lockstep/effective';
import type { JsonObject, Platform } from '@lockstep/settings';

/** What the prover is asked to do, in the file that its one argument names. */
export interface Job {
  settings: JsonObject;
  platform: Platform;
  /** The user's and the project's files. */
  sources: SettingsSource[];
  command: string[];
}
