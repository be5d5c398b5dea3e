// The hosts that a person's extensions were refused. The client hides most of an extension's stderr, so the launcher
// also keeps them in that person's home, where `status` finds them. They never leave the device.
import { closeSync, fstatSync, ftruncateSync, mkdirSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realLocation } from '@lockstep/runtime';
import * as z from 'zod';
import { smallTextOf } from '../../host/small-file.js';
import type { FoundCaller } from '../run/caller.js';
import { openPrivateFile, OWN_FOLDER } from './home-files.js';

const FILE = `${OWN_FOLDER}/refused.jsonl`;
/** Past this the file starts afresh. */
const MOST_BYTES = 256 * 1024;
const SHOWN_FOR_MS = 86_400_000;
const MOST_SHOWN = 20;

const refusalSchema = z.object({
  at: z.iso.datetime(),
  /** The extension's program, or `WebFetch`. */
  program: z.string().max(100).nullable(),
  /** `HOST:PORT`. */
  target: z.string().regex(/^[\w.:[\]-]{1,300}$/),
});
export type Refusal = z.infer<typeof refusalSchema>;

/** It never fails, and follows no link: in a project that is the home itself, a command could plant one. */
export function recordRefusal({ home, listed }: FoundCaller, refusal: Omit<Refusal, 'at'>): void {
  if (!listed) return;
  const path = join(home, FILE);
  try {
    const line = `${JSON.stringify(refusalSchema.parse({ at: new Date().toISOString(), ...refusal }))}\n`;
    mkdirSync(realLocation(dirname(path)), { recursive: true, mode: 0o700 });
    const file = openPrivateFile(path);
    try {
      if (fstatSync(file).size > MOST_BYTES) ftruncateSync(file);
      writeSync(file, line);
    } finally {
      closeSync(file);
    }
  } catch {
    // The same is on stderr.
  }
}

/** Those of the last day, newest first, and each once. */
export function recentRefusals(home: string): Refusal[] {
  const latest = new Map<string, Refusal>();
  for (const line of smallTextOf(join(home, FILE)).split('\n').reverse()) {
    const refusal = parse(line);
    const key = `${refusal?.program} ${refusal?.target}`;
    if (refusal && Date.now() - Date.parse(refusal.at) < SHOWN_FOR_MS && !latest.has(key))
      latest.set(key, refusal);
  }
  return [...latest.values()].slice(0, MOST_SHOWN);
}

function parse(line: string): Refusal | undefined {
  try {
    return refusalSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
