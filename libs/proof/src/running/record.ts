// Runs a matrix, one launch for each fixture and side, and writes down what was seen. It judges nothing.
import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { isJsonObject, PLATFORMS, type JsonObject, type Platform, type PolicyContent } from '@lockstep/model';
import { claudeCodeSettings } from '@lockstep/settings';
import { scrubber } from '../bundle/scrub.js';
import { bindingOf, type Recording, type Subject } from '../evidence/transcript.js';
import { launchesOf, type Launch, type Matrix } from '../matrix/matrix.js';
import type { Runner } from './runner.js';
import { setAside } from '../matrix/plan-matrix.js';

const LAUNCH_LIMIT_MS = 90_000;
const MAX_PARALLEL = 4;
const MAX_SAID = 2000;

export interface Policies {
  before: PolicyContent | null;
  after: PolicyContent;
}

export interface RecordOptions {
  /** Ends every launch and clears up; the promise then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Its values are scrubbed from the transcripts. None of it reaches a probe. Default: this process's. */
  environment?: NodeJS.ProcessEnv;
  onProgress?: (done: number, total: number) => void;
}

const id = (bytes: number): string => randomBytes(bytes).toString('hex');

/** A launch that fails is recorded as such, and the others go on. */
export async function recordMatrix(
  matrix: Matrix,
  policies: Policies,
  runner: Runner,
  { signal, environment = process.env, onProgress }: RecordOptions = {},
): Promise<{ subject: Subject; recordings: Recording[] }> {
  const subject = { traceId: id(16), spanId: id(8), runtime: runner.runtime, platform: runner.platform };
  const scrub = scrubber([policies.before, policies.after], environment);
  const clean = (text: string): string => scrub(text).slice(0, MAX_SAID);

  const record = async (launch: Launch): Promise<Recording> => {
    const { side, fixture, probes } = launch;
    const spanId = id(8);
    const span = (
      time: Date,
      own = id(8),
    ): Pick<Recording['launch'], 'time' | 'traceId' | 'spanId' | 'parentSpanId'> => ({
      time: time.toISOString(),
      traceId: subject.traceId,
      spanId: own,
      parentSpanId: own === spanId ? subject.spanId : spanId,
    });
    const opening = {
      event: 'launch',
      ...span(new Date(), spanId),
      ...bindingOf(matrix, subject, launch),
    } as const;
    const policy = policies[side] ?? policies.after;
    const { kept } = setAside(claudeCodeSettings(policy));
    const settings = fixture.unlistsPlatform ? unlisted(kept, runner.platform) : kept;
    const late = AbortSignal.timeout(LAUNCH_LIMIT_MS);
    try {
      const run = await runner.run(
        { settings, extensions: policy.extensions, learn: policy.learn, fixture, probes },
        AbortSignal.any([late, ...(signal ? [signal] : [])]),
      );
      const now = new Date();
      const seen = probes.flatMap((probe, index) => {
        const each = run.probes[index];
        return each ? [{ probe, ...each }] : [];
      });
      return {
        launch: opening,
        controls: seen.map(({ probe, control }) => ({
          event: 'control',
          ...span(run.controlledAt),
          probe,
          saw: control,
        })),
        probes: (run.started ? seen : []).map(({ probe, sighting }) => ({
          event: 'probe',
          ...span(now),
          probe,
          sighting: sighting.ran ? sighting : { ran: false, reply: clean(sighting.reply) },
        })),
        end: {
          event: 'end',
          ...span(now),
          started: run.started,
          exitCode: run.exitCode,
          said: clean(run.said),
        },
      };
    } catch (error) {
      const said = late.aborted
        ? `It did not finish in ${LAUNCH_LIMIT_MS / 1000} seconds.`
        : String((error as Error).message);
      const end = {
        event: 'end',
        ...span(new Date()),
        started: false,
        exitCode: null,
        said: clean(said),
      } as const;
      return { launch: opening, controls: [], probes: [], end };
    }
  };

  const launches = launchesOf(matrix);
  const waiting = launches.entries();
  const recordings: Recording[] = [];
  let done = 0;
  const work = async (): Promise<void> => {
    for (const [index, launch] of waiting) {
      if (signal?.aborted) return;
      recordings[index] = await record(launch);
      onProgress?.(++done, launches.length);
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism() + 1, MAX_PARALLEL) }, work));
  signal?.throwIfAborted();
  return { subject, recordings };
}

function unlisted(settings: JsonObject, platform: Platform): JsonObject {
  const sandbox = isJsonObject(settings['sandbox']) ? settings['sandbox'] : {};
  return {
    ...settings,
    sandbox: { ...sandbox, enabledPlatforms: PLATFORMS.filter((each) => each !== platform) },
  };
}
