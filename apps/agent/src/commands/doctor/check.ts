// One line of `doctor`, how the lines add up and are printed, and the advice that several checks share.
import { readdirSync } from 'node:fs';
import { count, plain, style, table } from '@lockstep/terminal';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';

export interface Check {
  name: string;
  /** `not-checked` is no pass: `message` says what stood in the way. Only the self-test has `not-applicable`. */
  state: 'ok' | 'failed' | 'not-checked' | 'not-applicable';
  message: string;
  fix: string | null;
}

export interface Diagnosis {
  /** No check failed. */
  ok: boolean;
  /** Every check that applies was made. */
  complete: boolean;
  checks: Check[];
}

export function diagnosisOf(checks: Check[]): Diagnosis {
  const none = (state: Check['state']): boolean => checks.every((check) => check.state !== state);
  return { ok: none('failed'), complete: none('not-checked'), checks };
}

/** @param passed The last line, when every check was made and none failed. */
export function checksPage(checks: readonly Check[], passed: string): string {
  const rows = checks.flatMap(({ name, state, message, fix }) => [
    [name, { state }, message],
    ...(fix === null ? [] : [['', '', `-> ${fix}`]]),
  ]);
  const named = (state: Check['state'], what: string): string[] => {
    const names = checks.filter((check) => check.state === state).map(({ name }) => name);
    return names.length > 0 ? [`${count(names.length, 'check')} ${what}: ${names.join(', ')}.`] : [];
  };
  const summary = [...named('failed', 'failed'), ...named('not-checked', 'could not be made')].join(' ');
  return `${table(null, rows)}\n\n${style.bold(plain(summary || passed))}`;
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

export function notApplicable(name: string, message: string, fix: string | null = null): Check {
  return { name, state: 'not-applicable', message, fix };
}

export const AS_ROOT =
  process.platform === 'win32' ? 'Run this as an administrator.' : 'Run as root: sudo lockstep-agent doctor';

/** On Windows every caller passes for root, and only the folder's access list tells them apart. */
export function seesPrivateState(root: Root): boolean {
  try {
    readdirSync(root.host(LAYOUT.privateFolder));
  } catch (error) {
    if (['EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
  }
  return root.callerIsRoot;
}
