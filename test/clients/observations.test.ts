// The driver must see what was recorded from the same client.
import { readFileSync } from 'node:fs';
import { driveClient } from '@lockstep/proof';
import { expect, test } from 'vitest';
import { CLIENT } from './client.js';

const observations = JSON.parse(
  readFileSync(new URL('../fixtures/client-observations.json', import.meta.url), 'utf8'),
);
const REPLAYED = 'a01 a14 bp-flag ctl-locks d02 d04 d06 e01-user e07b e27 e94 f14 g03b i01'.split(' ');

const contentOf = (value) => (value?.$base64 ? Buffer.from(value.$base64, 'base64') : value);
const contentsOf = (files) =>
  Object.fromEntries(Object.entries(files).map(([name, value]) => [name, contentOf(value)]));

test.concurrent.for(REPLAYED)('the driver reproduces observation %s', async (id) => {
  const { files, context = {}, probes } = observations.find((observation) => observation.id === id);
  const fixture = {
    ...contentsOf(files),
    dropIns: contentsOf(files.dropIns ?? {}),
    files: Object.entries(contentsOf(context.extraFiles ?? {})).map(([path, content]) => ({
      path,
      content,
      mode: 0o755,
    })),
    trusted: context.folderTrusted,
    missingPrograms: context.missingFromPath,
    args: context.cliArgs,
    env: context.env,
    asksToLeaveSandbox: context.toolCall?.input.dangerouslyDisableSandbox,
  };
  const { results } = await driveClient(CLIENT, fixture, probes);
  expect(results).toEqual(probes.map(({ kind, target, observed }) => ({ kind, target, outcome: observed })));
});
