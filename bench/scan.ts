// How long `status` takes for 50 users with 20 projects each, and with ten times the projects.
import { readFileSync } from 'node:fs';
import { compilePolicies } from '@lockstep/policy';
import { startAuthority } from '../test/support/authority.js';
import { scratchDevice } from '../test/support/device.js';

const USERS = 50;
const RUNS = 5;

async function medianSeconds(projectsEach: number): Promise<number> {
  const [authority, device] = [await startAuthority(), scratchDevice()];
  try {
    const names = Array.from({ length: USERS }, (_, index) => `user${index}`);
    device.write(
      '/etc/passwd',
      names.map((name, index) => `${name}:x:${42_000 + index}:100::/home/${name}:/bin/sh\n`).join(''),
    );
    for (const name of names) {
      const folders = Array.from({ length: projectsEach }, (_, index) => `/home/${name}/src/project${index}`);
      device.write(`/home/${name}/.claude.json`, {
        projects: Object.fromEntries(folders.map((folder) => [folder, {}])),
      });
      device.write(`/home/${name}/.claude/settings.json`, { sandbox: { excludedCommands: ['docker *'] } });
      for (const folder of folders) {
        device.write(`${folder}/.git/HEAD`, 'ref: refs/heads/main\n');
        device.write(`${folder}/.claude/settings.json`, {
          sandbox: { network: { allowedDomains: ['own.test'] } },
        });
        device.write(`${folder}/.claude/settings.local.json`, { permissions: { allow: ['Bash(npm test)'] } });
      }
    }
    const file = 'policies/baseline.yaml';
    for (const { content } of compilePolicies([{ file, text: readFileSync(file, 'utf8') }], []).policies) {
      await authority.publishContent(content);
    }
    await device.enroll(authority);

    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const started = performance.now();
      const result = await device.agent(['status', '--json']);
      times.push((performance.now() - started) / 1000);
      const { projects, verdict } = result.json as { projects: number; verdict: string };
      if (projects !== USERS * projectsEach || verdict !== 'compliant')
        throw new Error(`Scanned ${projects} projects: ${verdict}.`);
    }
    return times.sort((a, b) => a - b)[RUNS >> 1] ?? NaN;
  } finally {
    await authority.stop();
    device.remove();
  }
}

const [small, large] = [await medianSeconds(20), await medianSeconds(200)];
console.log(`${USERS} users, 20 projects each:  ${small.toFixed(2)} s (target: under 2)`);
console.log(
  `${USERS} users, 200 projects each: ${large.toFixed(2)} s, ${(large / small).toFixed(1)} times (target: 12 at most)`,
);
process.exitCode = small < 2 && large <= 12 * small ? 0 : 1;
