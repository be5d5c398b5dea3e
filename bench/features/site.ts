// One size of the organisation, running: its server, a folder of policy files, a machine and a browser.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { enrollmentRoutes, findingRoutes, keyRoutes } from '@lockstep/protocol';
import type { Browser, Page } from 'playwright-core';
import { parse } from 'yaml';
import type { ScratchDevice } from '../../test/support/device.js';
import { sql, type Postgres } from '../../test/support/postgres.js';
import { scratch } from '../../test/support/programs.js';
import { startServer, type TestServer } from '../../test/support/server.js';
import { makeMachine, useMachine } from './machine.js';
import { Organisation, type Names, type Size } from './organisation.js';
import { platformPolicy, teamPolicy } from './policies.js';
import { Recorder } from './recorder.js';

export interface Site {
  postgres: Postgres;
  server: TestServer;
  /** Every interface calls the server through it. */
  recorder: Recorder;
  /** Where `lockstep` runs. */
  folder: string;
  machine: ScratchDevice;
  /** Signed in as the administrator. */
  page: Page;
  names: Names;
}

export async function withSite<T>(
  { postgres, browser, seed }: { postgres: Postgres; browser: Browser; seed: string },
  size: Size,
  work: (site: Site) => Promise<T>,
): Promise<T> {
  const { scale } = size;
  const databaseUrl = await postgres.createDatabase();
  const server = await startServer({ databaseUrl });
  const [folder, machine, recorder] = [
    scratch(),
    makeMachine(scale, seed),
    await Recorder.before(server.url),
  ];
  const context = await browser.newContext({ baseURL: recorder.url, reducedMotion: 'reduce' });
  try {
    const organisation = await Organisation.load(server, size, seed);
    writeFiles(folder.path, organisation, scale);
    const body = { labels: { team: 'platform' }, uses: 10 };
    const { token: enrolmentToken } = await server.client.call(enrollmentRoutes.create, { body });
    await machine.enroll({ url: recorder.url, token: enrolmentToken });
    const { root, keys } = await server.client.call(keyRoutes.list, {});
    const overrides = await server.client.call(findingRoutes.overrides, { query: { limit: 50 } });
    const names = {
      ...organisation.names,
      ...organisation.tokens,
      enrolmentToken,
      url: recorder.url,
      hourAgo: new Date(Date.now() - 3_600_000).toISOString(),
      root: root.id,
      override: overrides.items.find(({ people }) => people > 0)?.id ?? '',
      signingKey: keys[0]?.id ?? '',
      thread: await useMachine(machine, scale),
      emptyDatabase: await postgres.createDatabase(),
    };
    await machine.agent(['sync']);
    await sql(databaseUrl, 'VACUUM ANALYZE');
    await context.request.post('/v1/sign-in/browser', {
      headers: { authorization: `Bearer ${server.token}` },
    });
    const page = await context.newPage();
    return await work({ postgres, server, recorder, folder: folder.path, machine, page, names });
  } finally {
    await context.close();
    recorder.stop();
    await server.remove();
    machine.remove();
    folder.remove();
  }
}

function writeFiles(folder: string, { policies }: Organisation, scale: number): void {
  const next = platformPolicy(scale, 'next').text;
  const baseline = policies[0]?.text ?? '';
  const files = {
    ...Object.fromEntries(policies.map(({ file, text }) => [`policies/${file}`, text])),
    'next/baseline.yaml': baseline,
    'next/platform.yaml': next,
    'wider/baseline.yaml': baseline.replace('- git.example.com', '$&\n        - wider.example.com'),
    'waits/team-1.yaml': teamPolicy(1, 'waits').text,
    'managed-settings.json': JSON.stringify((parse(next) as { settings: object }).settings),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}
