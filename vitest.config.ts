import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join, posix, sep } from 'node:path';
import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/slowest-first.js';

const patient = { testTimeout: 120_000, hookTimeout: 180_000 };
/** What ships beside the programs. These tests need root, and the `packaging` part of scripts/setup.sh. */
const packages = ['test/{install,desktop,mdm,machines}/*.test.ts', 'test/operations/replicas.test.ts'];
/** With these, the tests take over 15 minutes on two cores, so `.ci/run` leaves them to `.ci/run all`. */
const slow = [
  'test/end-to-end/{packaging,demo}.test.ts',
  'test/faults/*.test.ts',
  'test/agent/{activity,crash,prove,report-flood,rewrites}.test.ts',
  'test/{enrollment/fleet,limits/requests,launcher/install,run/pass-through}.test.ts',
  'test/prove/{learning,prove}.test.ts',
  'test/server/{rollouts,startup}.test.ts',
  'test/cli/{activity,monitor,policy-repository,traffic}.test.ts',
  'test/console/!(first-run).test.ts',
  'test/daily-work/{inside,blocked,learning,activity-hook,git-remote,tools}.test.ts',
  'test/operations/{activity,backup,live-backup,restore}.test.ts',
  'test/clients/{device-proof,prove,differential-extensions,second-mounts,codex-stops,codex-activity}.test.ts',
];
const globalSetup = './test/support/shared-postgres.ts';
const withBrowser = [globalSetup, './test/support/shared-browser.ts'];
const PATH = [process.env.PATH, join(import.meta.dirname, '.tools/bin')].join(delimiter);

/** Unit tests that replace a module. Each needs a worker of its own, or the replacement would reach other files. */
const mocking = ['apps', 'libs', 'scripts'].flatMap((folder) =>
  readdirSync(join(import.meta.dirname, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => posix.join(folder, ...name.split(sep)))
    .filter((file) => /\bvi\.(mock|doMock)\(/.test(readFileSync(join(import.meta.dirname, file), 'utf8'))),
);

export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    // Tests often wait for a program or the disk, so four keep two cores busy.
    maxWorkers: 4,
    // Files share a worker and its loaded modules, so each must undo its fake timers, spies and stubbed variables.
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    reporters: ['default', './test/support/no-skips.ts'],
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{apps,libs,scripts}/**/*.test.ts'],
          exclude: mocking,
          testTimeout: 60_000,
        },
      },
      { extends: true, test: { name: 'unit-mocking', include: mocking, isolate: true, testTimeout: 60_000 } },
      {
        extends: true,
        test: {
          name: 'programs',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{clients,console,daily-work}/**', ...packages, ...slow],
          globalSetup,
          ...patient,
        },
      },
      {
        extends: true,
        test: { name: 'packages', include: packages, isolate: true, env: { PATH }, globalSetup, ...patient },
      },
      { extends: true, test: { name: 'slow', include: slow, globalSetup: withBrowser, ...patient } },
      {
        extends: true,
        test: {
          name: 'console',
          include: ['test/console/*.test.ts'],
          exclude: slow,
          globalSetup: withBrowser,
          ...patient,
        },
      },
      {
        extends: true,
        test: {
          name: 'clients',
          include: ['test/{clients,daily-work}/*.test.ts'],
          exclude: slow,
          globalSetup,
          ...patient,
        },
      },
      {
        extends: true,
        test: {
          name: 'toolchains',
          include: ['test/daily-work/toolchains/*.test.ts'],
          env: { PATH },
          globalSetup,
          ...patient,
        },
      },
    ],
  },
});
