// `lockstep-agent run -- true` against `srt -c true`: the same user, folder and rules, in turns.
import { mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { startAuthority } from '../test/support/authority.js';
import { developer } from '../test/support/developer.js';
import { scratchDevice } from '../test/support/device.js';
import type { Running } from '../test/support/programs.js';
import { contender } from './contender.js';
import { firstAndSecond } from './first-and-second.js';

const [authority, device, dev] = [await startAuthority(), scratchDevice(), developer()];
const [home, project] = [device.path('/home/dev'), device.path('/home/dev/project')];
const srt = createRequire(dev.script).resolve('@anthropic-ai/sandbox-runtime/dist/cli.js');

try {
  const allowedDomains = Array.from({ length: 200 }, (_, index) => `host${index}.corp.test`);
  const denyRead = ['~/secrets'];
  device.write('/etc/passwd', `dev:x:${dev.uid}:${dev.gid}::/home/dev:/bin/sh\n`);
  device.write('/home/dev/secrets/key', 'secret');
  device.write('/home/dev/.srt-settings.json', {
    network: { allowedDomains, deniedDomains: [] },
    filesystem: { denyRead, allowWrite: ['.'], denyWrite: [] },
  });
  mkdirSync(project);
  dev.own(home);
  await authority.publish({
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      network: { allowManagedDomainsOnly: true, allowedDomains },
      filesystem: { allowManagedReadPathsOnly: true, denyRead },
    },
  });
  await device.enroll(authority);

  const options = { cwd: project, env: { HOME: home } };
  const run = (...words: string[]): Running =>
    dev.agent(['--root', device.root, 'run', '--', ...words], options);
  await firstAndSecond({
    name: 'lockstep-agent run -- true',
    uid: dev.uid,
    root: device.root,
    start: () => run('true'),
    srt: contender('srt -c true', () => dev.start(dev.node, [srt, '-c', 'true'], options)),
    beside: [contender('node -e 0', () => dev.start(dev.node, ['-e', '0'], options))],
  });
  const { stdout } = await run('sh', '-c', 'cat ~/secrets/key; echo ran').ended;
  if (stdout !== 'ran\n') throw new Error(`A launch through the helper was not confined: ${stdout}`);
} finally {
  await authority.stop();
  device.remove();
  dev.remove();
}
