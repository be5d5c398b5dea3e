import type { SettingsSource } from '@lockstep/targets';
import type { JsonObject, Platform } from '@lockstep/model';

/** What the prover is asked to do, in the file that its one argument names. */
export interface Job {
  settings: JsonObject;
  platform: Platform;
  /** The user's and the project's files. */
  sources: SettingsSource[];
  command: string[];
}
