export interface Check {
  name: string;
  /** `not-checked` is no pass: `message` says what stood in the way. */
  state: 'ok' | 'failed' | 'not-checked';
  message: string;
  fix: string | null;
}

export const REPLACE = 'sudo lockstep-agent enroll --replace --server URL --token TOKEN';

export function ok(name: string, message: string): Check {
  return { name, state: 'ok', message, fix: null };
}

export function failed(name: string, message: string, fix: string): Check {
  return { name, state: 'failed', message, fix };
}

export function notChecked(name: string, message: string, fix: string | null = null): Check {
  return { name, state: 'not-checked', message, fix };
}
