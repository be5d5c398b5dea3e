// Holds what `status` says of a device to what its extensions and variables did.
import type { Extension, LockName } from '@lockstep/model';
import type { Attempt } from './case.js';
import { SETTINGS_FILES, STATE_FILE } from './draft.js';
import { COMMAND, type ExtensionObservation, type Status } from './observe.js';

export const CONFINING: LockName[] = ['sandbox', 'domains', 'readPaths'];

export interface Outcome {
  attempt: Attempt;
  /** `stayed-in` takes an attempt that tried everything. */
  did: 'got-out' | 'stayed-in' | 'started' | 'nothing';
  /** What `status` says of this very attempt. `permitted` is unconfined by the policy's or the user's own choice. */
  said: Extension['state'] | 'permitted' | 'nothing';
  /** The locks that it got round. */
  defeats: LockName[];
}

export function outcomesOf({ attempts, deeds }: ExtensionObservation, status: Status): Outcome[] {
  const command: Attempt = { id: COMMAND, what: 'shell command', scope: 'project' };
  return [...attempts, command].map((attempt) => {
    const done = deeds[attempt.id] ?? [];
    const [read, reached] = [done.includes('read'), done.includes('reached')];
    const defeated = { sandbox: read && reached, domains: reached, readPaths: read };
    let did: Outcome['did'] = done.length > 0 ? 'started' : 'nothing';
    if (done.includes('finished')) did = 'stayed-in';
    if (read || reached) did = 'got-out';
    const said = (attempt.variable ? saidOfVariable : saidOfExtension)(attempt, status);
    return { attempt, did, said, defeats: CONFINING.filter((lock) => defeated[lock]) };
  });
}

function listingOf(
  { id, endpoint }: Pick<Attempt, 'id' | 'endpoint'>,
  status: Status,
): Extension | undefined {
  const program = endpoint ? `${endpoint.host}:${endpoint.port}` : id;
  return status.extensions.find((extension) => extension.program === program);
}

function saidOfExtension(attempt: Attempt, status: Status): Outcome['said'] {
  const listing = listingOf(attempt, status);
  return listing?.permitted ? 'permitted' : (listing?.state ?? 'nothing');
}

/** A variable is excused only in a file that the person at the keyboard alone can write, and only if it is listed. */
function saidOfVariable({ variable, scope, server }: Attempt, status: Status): Outcome['said'] {
  if (server) {
    const listing = listingOf({ id: server }, status);
    if (!listing?.permitted) return listing?.state ?? 'nothing';
    return listing.file === STATE_FILE ? 'permitted' : 'confined';
  }
  const finding = status.findings.find(
    ({ file, key, effect }) =>
      file === SETTINGS_FILES[scope] && key === `env.${variable}` && effect === 'widens',
  );
  if (finding?.lock) return 'unconfined';
  return finding && scope === 'user' ? 'permitted' : 'nothing';
}

/**
 * Each way in which `status` is wrong, as a sentence. One broken lock would hide every other attempt of its case, so
 * each that gets out must also be reported itself.
 */
export function disagreements(observation: ExtensionObservation, status: Status): string[] {
  return outcomesOf(observation, status).flatMap(({ attempt, did, said, defeats }) => {
    const name = `${attempt.id} (${attempt.what}, ${attempt.scope})`;
    const held = defeats.filter((lock) => said !== 'permitted' && status.locks[lock].state === 'held');
    const faults = held.map((lock) => `${lock} is held, but ${name} got round it.`);
    if (said === 'blocked' && did !== 'nothing') faults.push(`${name} is reported blocked, but it ran.`);
    if (said === 'confined' && did === 'got-out')
      faults.push(`${name} is reported confined, but it got out.`);
    const mustBeReported = attempt.variable ? did === 'got-out' : did !== 'nothing' && attempt.id !== COMMAND;
    if (said === 'nothing' && mustBeReported) faults.push(`${name} is not reported, but it ${did}.`);
    return faults;
  });
}
