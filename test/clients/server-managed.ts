// The real client with server-managed settings. It fetches them only from the vendor's own address, so on its scratch
// machine, which has no network, a proxy on loopback answers for that name.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { driveClient, type ClientFixture, type Probe } from '@lockstep/proof';
import { scratchDevice } from '../support/device.js';
import { run } from '../support/programs.js';
import { CLIENT } from './client.js';
import { NODE } from './enrolled.js';

const HOST = 'api.anthropic.com';
const FOLDER = '/opt/vendor';
const CERTIFICATE =
  `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${HOST} ` +
  `-keyout key.pem -out cert.pem -addext subjectAltName=DNS:${HOST}`;

const SESSION = `#!${NODE}
const { spawn } = require('node:child_process');
const { readFileSync } = require('node:fs');
const http = require('node:http');
const [key, cert, settings] = ['key.pem', 'cert.pem', 'settings.json'].map((name) => readFileSync('${FOLDER}/' + name));
const { ANTHROPIC_BASE_URL: model, ...env } = process.env;

const vendor = require('node:https').createServer({ key, cert }, (request, response) => {
  const { url, method, headers } = request;
  if (url.startsWith('/api/claude_code/settings'))
    return response.setHeader('content-type', 'application/json').end(settings);
  const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  request.pipe(http.request(model + url, { method, headers }, relay));
});
const proxy = http.createServer().on('connect', (request, socket) => {
  socket.write('HTTP/1.1 200 OK\\r\\n\\r\\n');
  vendor.emit('connection', socket);
});
proxy.listen(0, '127.0.0.1', () => {
  env.HTTPS_PROXY = 'http://127.0.0.1:' + proxy.address().port;
  env.NO_PROXY = '.example.com';
  env.NODE_EXTRA_CA_CERTS = '${FOLDER}/cert.pem';
  spawn('${FOLDER}/claude', process.argv.slice(2), { env, stdio: 'inherit' }).on('exit', process.exit);
});
`;

export async function driveServerManaged(settings: object, fixture: ClientFixture, probes: Probe[]) {
  const host = scratchDevice();
  try {
    await run('openssl', CERTIFICATE.split(' '), { cwd: host.root });
    host.write('/session.cjs', SESSION);
    chmodSync(host.path('/session.cjs'), 0o755);
    const files = [
      ...['key.pem', 'cert.pem'].map((name) => ({ path: join(FOLDER, name), content: host.read(name) })),
      { path: `${FOLDER}/settings.json`, content: JSON.stringify({ uuid: 'u', checksum: 'c', settings }) },
      ...(fixture.files ?? []),
    ];
    const mounts = { [NODE]: process.execPath, [`${FOLDER}/claude`]: CLIENT };
    return await driveClient(host.path('/session.cjs'), { ...fixture, files, mounts }, probes);
  } finally {
    host.remove();
  }
}
