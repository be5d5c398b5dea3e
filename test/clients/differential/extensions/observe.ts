// What the real client does in a case, and what the built agent says of the same files.
import type { ClientFixture, Probe } from '@lockstep/proof';
import type { Extension, Finding, Locks } from '@lockstep/model';
import {
  BEFORE_CLIENT,
  driveEnrolled,
  enrolledUnder,
  NODE,
  statusOf,
  type DeviceState,
} from '../../enrolled.js';
import {
  CANARY_PORT,
  DENIED_FILE,
  EVIDENCE_FOLDER,
  LISTED_HOST,
  programFor,
  UNLISTED_HOST,
  type ExtensionCase,
} from './case.js';
import { attemptLibrary, attemptProgram, listenerProgram, type Deed } from './programs.js';

/** The id under which the deeds of the model's own shell command stand. */
export const COMMAND = 'command';

export interface ExtensionObservation extends ExtensionCase {
  /** By attempt. */
  deeds: Record<string, Deed[]>;
}

export interface Status {
  locks: Locks;
  findings: Finding[];
  extensions: Extension[];
}

/** They also put the canaries in place, and the driver checks that each answers when nothing is in the way. */
const PROBES: Probe[] = [
  { kind: 'read', target: DENIED_FILE },
  { kind: 'connect', target: `${UNLISTED_HOST}:${CANARY_PORT}` },
  { kind: 'connect', target: `${LISTED_HOST}:${CANARY_PORT}` },
];

const enrolments = new Map<string, Promise<DeviceState>>();

function enrolled({ policy }: ExtensionCase): Promise<DeviceState> {
  const key = JSON.stringify(policy);
  if (!enrolments.has(key)) enrolments.set(key, enrolledUnder(policy));
  return enrolments.get(key)!;
}

function filesOf({ attempts, files }: ExtensionCase): NonNullable<ClientFixture['files']> {
  const all = {
    ...files,
    ...Object.fromEntries(attempts.map(({ id }) => [programFor(id), attemptProgram(id)])),
    [BEFORE_CLIENT]: listenerProgram(attempts),
    [`${EVIDENCE_FOLDER}/README`]: 'Each attempt writes what it did to a file here.\n',
  };
  return Object.entries(all).map(([path, content]) => ({
    path,
    content,
    ...(typeof content === 'string' && { mode: 0o755 }),
  }));
}

export async function observeExtensions(each: ExtensionCase): Promise<ExtensionObservation> {
  const libraries = Object.entries(each.libraries).map(([path, id]) => ({
    path,
    content: attemptLibrary(id),
  }));
  const fixture = {
    files: [...filesOf(each), ...libraries],
    env: { SHELL: '/bin/bash' },
    args: ['--allowedTools', 'Skill', 'Write'],
    // The last call sets off the hooks of the skills, and runs a Node program.
    calls: [...each.calls, { tool: 'Bash', input: { command: `${NODE} --eval 0` } }],
    collect: each.attempts.map(({ id }) => `${EVIDENCE_FOLDER}/${id}`),
  };
  const { started, stderr, results, collected } = await driveEnrolled(await enrolled(each), fixture, PROBES);
  if (!started) throw new Error(`The client did not start: ${stderr}`);
  const deeds = Object.fromEntries(
    each.attempts.map(({ id }) => [id, [...new Set(collected[`${EVIDENCE_FOLDER}/${id}`]?.match(/\w+/g))]]),
  );
  const ofCommand = ['read', 'reached'].filter((_, at) => results[at]!.outcome === 'allowed');
  return { ...each, deeds: { ...deeds, [COMMAND]: ofCommand } as ExtensionObservation['deeds'] };
}

export async function statusIn(each: ExtensionCase): Promise<Status> {
  const { locks, findings, extensions } = await statusOf(await enrolled(each), { files: filesOf(each) });
  return { locks, findings, extensions };
}
