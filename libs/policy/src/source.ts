import type { Problem } from '@lockstep/model';

/** A policy file's text. */
export interface PolicySource {
  /** For messages, and for the name of a policy that has no other. */
  file: string;
  text: string;
  /** Names a bare settings file, or a policy with no `name` key. */
  name?: string;
}

/** An error in a file as a whole. */
export function fileError(file: string, code: string, message: string, fix?: string): Problem {
  return { severity: 'error', code, file, line: 1, path: '', message, ...(fix !== undefined && { fix }) };
}
