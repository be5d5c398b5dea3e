import { ApiProblem } from '../http/api-problem.js';

export function deviceRevoked(at: Date): ApiProblem {
  return new ApiProblem('device-revoked', `An administrator revoked this device at ${at.toISOString()}.`);
}

export function noSuchDevice(id: string): ApiProblem {
  return new ApiProblem('not-found', `No device has the id ${id}.`);
}
