import { driveClient, type ClientFixture, type Probe } from '@lockstep/proof';
import { CLIENT } from './client.js';

/** What the pinned client does with each key of `table`, written `KIND TARGET`, as a table of the same shape. */
export async function outcomes(fixture: ClientFixture, table: Record<string, string>) {
  const probes = Object.keys(table).map((key) => {
    const [kind, ...words] = key.split(' ');
    return { kind, target: words.join(' ') } as Probe;
  });
  const { results } = await driveClient(CLIENT, fixture, probes);
  return Object.fromEntries(results.map(({ kind, target, outcome }) => [`${kind} ${target}`, outcome]));
}
