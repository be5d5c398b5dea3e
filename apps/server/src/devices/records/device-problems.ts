import { ApiProblem } from '../../platform/index.js';

export function deviceRevoked(at: Date): ApiProblem {
  return new ApiProblem('device-revoked', `An administrator revoked this device at ${at.toISOString()}.`);
}

export const CLONE_FIX =
  'On each copy, run as root: lockstep-agent enroll --replace. Then an administrator runs: lockstep devices clear-clone.';

export function deviceCloned(reason: string): ApiProblem {
  return new ApiProblem(
    'device-cloned',
    `This device is flagged as cloned, so its reports wait. ${reason} ${CLONE_FIX}`,
  );
}

export function noSuchDevice(id: string): ApiProblem {
  return new ApiProblem('not-found', `No device has the id ${id}.`);
}
