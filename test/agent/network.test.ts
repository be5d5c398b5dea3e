import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, type AddressInfo, type Socket } from 'node:net';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { startAuthority } from '../support/authority.js';
import { scratchDevice } from '../support/device.js';
import { run } from '../support/programs.js';

const device = scratchDevice();
const REQUEST =
  'req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=lockstep.test -keyout key.pem -out ca.pem ' +
  '-addext subjectAltName=DNS:lockstep.test,IP:127.0.0.1';
await run('openssl', REQUEST.split(' '), { cwd: device.root });
const authority = await startAuthority((listener) =>
  createTlsServer({ key: device.read('/key.pem'), cert: device.read('/ca.pem') }, listener),
);

/** Tunnels every request to the authority, so the name `lockstep.test` works through it alone. */
const tunnels: string[] = [];
const proxy = createServer().on('connect', (request, client: Socket) => {
  tunnels.push(request.url!);
  const upstream = connect(authority.port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
  for (const socket of [client, upstream]) socket.on('error', () => {});
  // A handshake that was cut short would keep the authority from closing for two minutes.
  client.on('close', () => upstream.destroy());
  client.pipe(upstream).pipe(client);
});
await once(proxy.listen(0, '127.0.0.1'), 'listening');
const env = { HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };

afterAll(async () => {
  proxy.close();
  await authority.stop();
  device.remove();
});

const enroll = (server: string, ...more: string[]) =>
  device.agent(['enroll', '--server', server, '--token', authority.token, '--json', ...more], { env });

test('plain HTTP is refused off loopback', async () => {
  expect((await enroll('http://lockstep.test')).json.error.code).toBe('bad-url');
});

test('a certificate from an unknown authority is refused, naming the fix', async () => {
  expect((await enroll(`https://127.0.0.1:${authority.port}`)).json.error.message).toMatch(
    /not trusted.*--ca/,
  );
  expect(tunnels).toEqual([]);
});

test('the daemon reaches its server through HTTPS_PROXY, with the private authority given at enrolment', async () => {
  expect((await enroll('https://lockstep.test', '--ca', device.path('/ca.pem'))).code).toBe(0);
  const daemon = device.startAgent(['daemon'], { env });
  await authority.publish({ sandbox: { enabled: true } });
  await authority.reportWhere((report) => report.policy?.revision === 1);
  await daemon.stop();
  expect(new Set(tunnels)).toEqual(new Set(['lockstep.test:443']));
});

test('a service with no environment enrols through the proxy in its settings, and follows them to another', async () => {
  const mac = scratchDevice();
  const refusing = createServer().on('connect', (_, client: Socket) => client.end('HTTP/1.1 403 No\r\n\r\n'));
  await once(refusing.listen(0, '127.0.0.1'), 'listening');
  const address = env.HTTPS_PROXY.replace('//', '//user:secret@');
  const settings = { server: 'https://lockstep.test', token: authority.token, ca: device.read('/ca.pem') };
  mac.write('/etc/lockstep/enrollment.json', { ...settings, proxy: address });
  let daemon = mac.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
    refusing.close();
    mac.remove();
  });
  await daemon.prints(/is installed/);
  await daemon.stop();
  expect(daemon.output() + mac.read('/var/lib/lockstep/public/device.json')).not.toContain('secret');

  const file = '/var/lib/lockstep/private/identity.json';
  const retired = `http://127.0.0.1:${(refusing.address() as AddressInfo).port}`;
  mac.write(file, { ...JSON.parse(mac.read(file)), proxy: retired });
  daemon = mac.startAgent(['daemon']);
  await daemon.prints(/proxy-changed[^]*answers again/);
  expect(JSON.parse(mac.read(file)).proxy).toBe(address);
});
