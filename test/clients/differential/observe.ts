import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { driveClient } from '@lockstep/proof';
import { CLIENT } from '../client.js';
import type { Observation } from './compare.js';
import type { Case } from './generate.js';

const identityOf = ({ files, probes }: Case): string =>
  JSON.stringify([files, probes.map(({ kind, target }) => [kind, target])]);

/** One case a line. */
export function readCases<T extends Case>(file: string): T[] {
  const lines = readFileSync(file, 'utf8').split('\n');
  return lines.flatMap((line, index) => {
    try {
      return line.trim() === '' ? [] : [JSON.parse(line.trim())];
    } catch (cause) {
      throw new Error(`Line ${index + 1} of ${file} is not one case in JSON.`, { cause });
    }
  });
}

/** Runs cases on the pinned client. A `journal` file keeps each observation, and a case found there is not run. */
export function observer(journal?: string): (each: Case) => Promise<Observation> {
  const kept = journal && existsSync(journal) ? readCases<Observation>(journal) : [];
  const known = new Map(kept.map((observation) => [identityOf(observation), observation]));
  return async (each) => {
    const earlier = known.get(identityOf(each));
    if (earlier) return earlier;
    const { results } = await driveClient(CLIENT, each.files, each.probes);
    const probes = results.map(({ outcome, ...probe }) => ({ ...probe, observed: outcome }));
    const observation = { id: each.id, files: each.files, probes };
    if (journal) appendFileSync(journal, `${JSON.stringify(observation)}\n`);
    return observation;
  };
}
