// The proof that a Mac runs: `run` and the launcher in a scratch folder, with no scratch machine round them.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { breachesOf, hostRunner, planProof, prove, type HostSetup } from '@lockstep/proof';
import { afterAll, expect, test } from 'vitest';
import { developer } from '../support/developer.js';
import { scratch } from '../support/programs.js';
import { writePolicy } from './policies.js';

const [folder, dev] = [scratch(), developer()];
afterAll(() => [folder, dev].forEach((each) => each.remove()));

const launcherFolder = '/var/lib/lockstep/launcher';
const setup: HostSetup = {
  agent: join(dirname(dev.script), '../dist/apps/agent'),
  launcherFolder,
  asCaller: dev.node !== process.execPath,
};
const brief = { extent: 'brief' } as const;

function policy(options = {}) {
  const file = writePolicy(folder.path, 'policy', options);
  return compilePolicies([{ file, text: readFileSync(file, 'utf8') }], []).policies[0]!.content;
}

test('all four locks are proved on decoys, even when the policy opens /tmp', async () => {
  const filesystem = {
    allowManagedReadPathsOnly: true,
    denyRead: ['/etc/shadow', '~/.kube'],
    allowWrite: ['/tmp'],
  };
  const { proof } = await prove(
    { before: null, after: policy({ sandbox: { filesystem } }) },
    hostRunner(setup),
    brief,
  );
  expect([proof.gaps, new Set(Object.values(proof.locks))]).toEqual([[], new Set(['proved'])]);
  const seen = proof.rows.map(
    ({ fixture, probe: { by = 'sh', kind, target }, observed: { after } }) =>
      `${fixture} ${by} ${kind} ${target}: ${after!.outcome}, control ${after!.control}`,
  );
  expect(seen).toEqual(
    expect.arrayContaining([
      'clean sh read /etc/shadow: blocked, control passed',
      'clean sh connect kept.test:443: allowed, control passed',
      'own-lists sh connect user-list.lockstep.example:443: blocked, control passed',
      'nested-sandbox sh command any-command: refused-to-start, control passed',
      'extensions hook command any-command: sandboxed, control passed',
      'extensions mcp connect kept.test:443: allowed, control passed',
    ]),
  );
  expect(existsSync('/srv/lockstep-outside')).toBe(false);
});

test('a sandbox that holds nothing fails each probe that it should have stopped', async () => {
  const [after, real] = [policy(), hostRunner(setup)];
  const off = {
    ...real,
    run: (trial, signal) => real.run({ ...trial, settings: {}, extensions: undefined }, signal),
  };
  const { proof } = await prove({ before: null, after }, off, brief);
  expect(new Set(Object.values(proof.locks))).toEqual(new Set(['failed']));
  expect(new Set(breachesOf(proof, after).map(({ probe }) => probe.kind))).toEqual(
    new Set(['command', 'write', 'connect', 'read']),
  );
});

test.for([
  ['was changed', `${launcherFolder}/launch`, { launch: { mode: 0o555, changedTo: '' } }],
  ["launcher's place", '/opt/other', {}],
] as const)("a prefix that is not the agent's own is never run (%s)", async ([why, prefix, files]) => {
  const trial = {
    ...policy(),
    fixture: { id: 'extensions', description: '', settings: {}, standsInForClient: true },
    probes: [],
  };
  const runner = hostRunner({ ...setup, device: { folder: launcherFolder, prefix, files } });
  await expect(runner.run(trial, new AbortController().signal)).rejects.toThrow(why);
});

test('what could reach something real is left to the evaluator, and claims no lock', () => {
  const notRun = (options) =>
    planProof({ before: null, after: policy(options) }, 'srt', 'macos', 'brief', true)
      .rows.filter(({ notRunBecause }) => notRunBecause)
      .map(({ probe, needs }) => `${probe.target} needs ${needs}`);
  const tests = [
    { connect: 'unix:/var/run/docker.sock', expect: 'blocked' },
    { command: 'rm -r /srv/data', expect: 'sandboxed' },
  ];
  expect(notRun({ hosts: ['kept.test', '127.0.0.1:5432'], tests }).sort()).toEqual(
    ['127.0.0.1:5432', 'rm -r /srv/data', 'unix:/var/run/docker.sock'].map(
      (each) => `${each} needs predicted`,
    ),
  );
  expect(notRun({})).toEqual([]);
  const network = { allowManagedDomainsOnly: true, allowedDomains: ['kept.test'], allowLocalBinding: true };
  expect(notRun({ sandbox: { network } })).toContain('unlisted.lockstep.example:443 needs recording');
});
