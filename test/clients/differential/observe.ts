import { driveClient } from '@lockstep/proof';
import { CLIENT } from '../client.js';
import type { Observation } from './compare.js';
import { fixtureOf, type Case } from './generate.js';
import { journalled } from './journal.js';

const identityOf = ({ files, layout, probes }: Case): string =>
  JSON.stringify([files, layout, probes.map(({ kind, target }) => [kind, target])]);

async function observe(each: Case): Promise<Observation> {
  const { results } = await driveClient(CLIENT, fixtureOf(each), each.probes);
  return { ...each, probes: results.map(({ outcome, ...probe }) => ({ ...probe, observed: outcome })) };
}

/** Runs cases on the pinned client. */
export const observer = (journal?: string): ((each: Case) => Promise<Observation>) =>
  journalled('probes', observe, identityOf, journal);
