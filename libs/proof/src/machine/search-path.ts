// The client's PATH. To leave a program off it, the system's folders give way to links to all the others.
import { existsSync, readdirSync } from 'node:fs';
import type { ClientFixture } from './fixture.js';
import { DRIVER_FOLDER, STAND_IN_FOLDER } from './plan.js';

export const PROGRAM_FOLDERS = ['/usr/local/bin', '/usr/bin', '/bin'];
export const REMAINING_FOLDER = `${DRIVER_FOLDER}/remaining`;

export function searchPath({ env, missingPrograms = [] }: ClientFixture): string {
  const system = missingPrograms.length > 0 ? REMAINING_FOLDER : PROGRAM_FOLDERS.join(':');
  return `${STAND_IN_FOLDER}:${env?.PATH ?? system}`;
}

/** What `REMAINING_FOLDER` must link to, by name. */
export function remainingPrograms({ missingPrograms = [] }: ClientFixture): Map<string, string> {
  const programs = new Map<string, string>();
  if (missingPrograms.length === 0) return programs;
  for (const folder of PROGRAM_FOLDERS.filter((path) => existsSync(path)).toReversed()) {
    for (const name of readdirSync(folder)) programs.set(name, `${folder}/${name}`);
  }
  for (const name of missingPrograms) programs.delete(name);
  return programs;
}
