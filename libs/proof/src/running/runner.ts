import { release } from 'node:os';
import type { ExtensionRules, JsonObject, Platform } from '@lockstep/model';
import type { ProbeRecord } from '../evidence/transcript.js';
import type { Fixture, RowProbe, RuntimeName } from '../matrix/matrix.js';

/** One launch: these probes, in this fixture, under these managed settings. */
export interface Trial {
  settings: JsonObject;
  /** If these confine extensions, the machine gets the launcher. */
  extensions?: ExtensionRules | undefined;
  learn?: true | undefined;
  fixture: Fixture;
  probes: readonly RowProbe[];
}

/** What was seen, with nothing judged. */
export interface TrialRun {
  /** Whether the runtime got as far as running a command. */
  started: boolean;
  exitCode: number;
  /** The runtime's own messages. */
  said: string;
  controlledAt: Date;
  /** In the order of the probes. `control` is what the probe saw with no runtime in its way. */
  probes: { control: string | null; sighting: ProbeRecord }[];
}

export interface Runner {
  /** The version is null for a runtime that could not be asked. */
  runtime: { name: RuntimeName; version: string | null };
  platform: Platform;
  /** It has no namespaces to work in. See `MatrixInput.onHost`. */
  onHost?: true;
  /** Removes its scratch machine before it returns. Rejects when the trial could not be set up. */
  run(trial: Trial, signal: AbortSignal): Promise<TrialRun>;
}

export function hostPlatform(): Platform {
  if (process.platform !== 'linux') return process.platform === 'darwin' ? 'macos' : 'windows';
  return /microsoft/i.test(release()) ? 'wsl' : 'linux';
}

export function brokenRunner(name: RuntimeName, why: string): Runner {
  return {
    runtime: { name, version: null },
    platform: hostPlatform(),
    run: () => Promise.reject(new Error(why)),
  };
}
