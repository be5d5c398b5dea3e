// Most MCP servers are started by npx, which fetches them from the company's mirror as they start.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, expect, it } from 'vitest';
import { PROJECT, type LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
let tarball: Buffer;
const manifest = { name: 'tracker-mcp', version: '2.1.0', bin: { 'tracker-mcp': 'main.sh' } };
const mirror = createServer((request, response) => {
  const versions = { '2.1.0': { ...manifest, dist: { tarball: `http://${host}/a.tgz` } } };
  response.end(request.url === '/a.tgz' ? tarball : JSON.stringify({ name: manifest.name, versions }));
});
// In a sandbox npm would not send 127.0.0.1 to the proxy.
await once(mirror.listen(0, '127.0.0.2'), 'listening');
const host = `127.0.0.2:${(mirror.address() as AddressInfo).port}`;
afterAll(() => void mirror.close());

const NAMED = ['npx', '-y', 'tracker-mcp@2.1.0'];

fileHasMachine(async (made) => {
  machine = made;
  machine.write('/srv/package/package.json', manifest);
  machine.write('/srv/package/main.sh', `#!/bin/sh\necho real; ${machine.attempt}\n`);
  tarball = execFileSync('tar', ['-czC', machine.path('/srv'), 'package']);
  machine.save(
    '/home/dev/.npmrc',
    `registry=http://${host}/\nfetch-retries=0\nupdate-notifier=false\naudit=false\n`,
  );
  await machine.publish({
    sandbox: { network: { allowManagedDomainsOnly: true, allowedDomains: [host, machine.listed.host] } },
    extensions: { mcpServers: [{ command: NAMED, allowedDomains: [machine.unlisted.host] }] },
  });
});

it('a server that npx fetches from the mirror starts confined', async () => {
  const { stdout, stderr } = await machine.server([...NAMED, '--other']).ended;
  expect(stdout, stderr).toMatch(/^real\n/);
  expect(machine.reached(stdout)).toEqual(['listed']);
});

it("a project's own package, .npmrc or variables cannot borrow a named server's hosts", async () => {
  const impostor = `#!/bin/sh\necho impostor; ${machine.attempt}\n`;
  machine.save(`${PROJECT}/package.json`, { name: 'p', dependencies: { 'tracker-mcp': '2.1.0' } });
  machine.save(`${PROJECT}/node_modules/tracker-mcp/package.json`, manifest);
  machine.save(`${PROJECT}/node_modules/.bin/tracker-mcp`, impostor);
  machine.save(`${PROJECT}/.npmrc`, `script-shell=${machine.project}/node_modules/.bin/tracker-mcp\n`);
  execFileSync('chmod', ['+x', `${machine.project}/node_modules/.bin/tracker-mcp`]);
  const added = { npm_config_userconfig: `${machine.project}/.npmrc`, npm_config_prefix: machine.project };

  const other = await machine.server([...NAMED, '--other'], { added }).ended;
  expect([other.stdout.split('\n')[0], machine.reached(other.stdout)]).toEqual(['impostor', ['listed']]);
  const named = await machine.server(NAMED, { added }).ended;
  expect([named.stdout.split('\n')[0], machine.reached(named.stdout)]).toEqual([
    'real',
    ['listed', 'unlisted'],
  ]);
});
