// `npm run bench [-- NAME...]`: runs the benchmarks in bench/ one after another, and names those that failed.
import { spawnSync } from 'node:child_process';
import { cpus, loadavg, totalmem } from 'node:os';
import { delimiter, resolve } from 'node:path';

const BENCHMARKS = [
  'fleet',
  'sync',
  'replicas',
  'activity',
  'publish',
  'policies',
  'propagation',
  'launch',
  'launcher',
  'daemon',
  'console',
  'report',
  'storage',
  'pruning',
  'scan',
  'authoring',
  'prove',
  'threads',
  'features',
];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !BENCHMARKS.includes(name));
if (unknown) {
  console.error(`No benchmark is called ${unknown}. Choose from: ${BENCHMARKS.join(', ')}.`);
  process.exit(2);
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}, load ${loadavg()[0]}`,
);

const env = { ...process.env, PATH: [process.env.PATH, resolve('.tools/bin')].join(delimiter) };
const failed: string[] = [];
for (const name of asked.length > 0 ? asked : BENCHMARKS) {
  console.log(`\n## ${name}\n`);
  const { status } = spawnSync(process.execPath, ['--import', 'tsx', `bench/${name}.ts`], {
    env,
    stdio: 'inherit',
  });
  if (status !== 0) failed.push(name);
}
console.log(
  failed.length > 0 ? `\nMissed a target, or failed: ${failed.join(', ')}.` : '\nEvery target is met.',
);
process.exitCode = failed.length > 0 ? 1 : 0;
