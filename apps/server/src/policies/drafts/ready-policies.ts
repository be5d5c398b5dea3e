import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { lineageOf } from '@lockstep/policy';
import type { ReadyPolicy } from '@lockstep/protocol';

/** The package's own folder, seen from the built server in dist/apps/server. */
const FOLDER = join(import.meta.dirname, '../../../policies');

export async function readyPolicies(): Promise<ReadyPolicy[]> {
  const files = (await readdir(FOLDER)).filter((file) => file.endsWith('.yaml')).sort();
  const policies = await Promise.all(
    files.map(async (file) => {
      const text = await readFile(join(FOLDER, file), 'utf8');
      // Each opens with a one-line comment that says whom it is for.
      const description = /^# (.*)/.exec(text)?.[1] ?? '';
      return { ...lineageOf({ file, text }), description, file, text };
    }),
  );
  return policies.sort((a, b) => Number(a.extends !== null) - Number(b.extends !== null));
}
