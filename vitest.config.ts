import { delimiter, join } from 'node:path';
import { defineConfig } from 'vitest/config';

const slow = { testTimeout: 120_000, hookTimeout: 180_000 };
/** What ships beside the programs. These tests need root, and the `packaging` part of scripts/setup.sh. */
const packages = ['test/{install,desktop,mdm}/*.test.ts', 'test/operations/replicas.test.ts'];
const globalSetup = './test/support/shared-postgres.ts';
const PATH = [process.env.PATH, join(import.meta.dirname, '.tools/bin')].join(delimiter);

export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    // Tests often wait for a program, so three keep two cores busy.
    maxWorkers: 3,
    reporters: ['default', './test/support/no-skips.ts'],
    projects: [
      {
        extends: true,
        test: { name: 'unit', include: ['{apps,libs,scripts}/**/*.test.ts'], testTimeout: 60_000 },
      },
      {
        extends: true,
        test: {
          name: 'programs',
          include: ['test/**/*.test.ts'],
          exclude: ['test/clients/**', ...packages],
          // What these test runs in processes of its own, so their files can share a worker's modules.
          isolate: false,
          globalSetup,
          ...slow,
        },
      },
      { extends: true, test: { name: 'packages', include: packages, env: { PATH }, globalSetup, ...slow } },
      { extends: true, test: { name: 'clients', include: ['test/clients/*.test.ts'], ...slow } },
    ],
  },
});
