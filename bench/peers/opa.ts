// Open Policy Agent, long-polling a bundle server on loopback for bundles that it must verify.
import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, get, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { isDeepStrictEqual, promisify } from 'node:util';
import { scratch, start } from '../../test/support/programs.js';

const POLICY = 'package sandbox\n\nallow if input.host in data.allowedDomains\n';
const ALGORITHM = 'ES256';

export interface Opa {
  /** Times `opa build` with signing, and then the bundle's release until OPA logs it as active. */
  publish(allowedDomains: string[]): Promise<{ buildMs: number; activeMs: number }>;
  stop(): Promise<void>;
}

export async function startOpa(firstDomains: string[]): Promise<Opa> {
  const folder = scratch();
  const path = (name: string): string => join(folder.path, name);
  const env = { PATH: process.env.PATH, HOME: folder.path };
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(path('key.pem'), privateKey.export({ type: 'sec1', format: 'pem' }));
  mkdirSync(path('source'));
  writeFileSync(path('source/policy.rego'), POLICY);

  async function build(allowedDomains: string[]): Promise<Buffer> {
    writeFileSync(path('source/data.json'), JSON.stringify({ allowedDomains }));
    const signing = ['--signing-key', path('key.pem'), '--signing-alg', ALGORITHM];
    const args = ['build', '--bundle', '.', ...signing, '--output', path('bundle.tar.gz')];
    await promisify(execFile)('opa', args, { cwd: path('source'), env });
    return readFileSync(path('bundle.tar.gz'));
  }

  const first = await build(firstDomains).catch((error: NodeJS.ErrnoException) => {
    folder.remove();
    throw error.code === 'ENOENT' ? new Error('This benchmark needs `opa` on PATH.') : error;
  });
  let released = { number: 0, bundle: first };
  const releases = new EventEmitter();
  const server = createServer((request, response) => {
    const answer = (): void => {
      const headers = {
        'content-type': 'application/vnd.openpolicyagent.bundles',
        etag: `r${released.number}`,
      };
      response.writeHead(200, headers).end(released.bundle);
    };
    if (request.headers['if-none-match'] !== `r${released.number}`) return answer();
    releases.once('release', answer);
    response.on('close', () => releases.off('release', answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const config = {
    services: { bench: { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } },
    keys: { bench: { algorithm: ALGORITHM, key: publicKey.export({ type: 'spki', format: 'pem' }) } },
    bundles: {
      bench: { service: 'bench', signing: { keyid: 'bench' }, polling: { long_polling_timeout_seconds: 50 } },
    },
  };
  writeFileSync(path('config.json'), JSON.stringify(config));
  const socketPath = path('api.sock');
  const flags = [
    '--skip-version-check',
    '--addr',
    `unix://${socketPath}`,
    '--config-file',
    path('config.json'),
  ];
  const opa = start('opa', ['run', '--server', ...flags], { env });
  const activated = (): Promise<unknown> =>
    opa.prints(new RegExp(`activated successfully\\. Etag updated to r${released.number}\\.`));
  await activated();

  async function expectActive(allowedDomains: string[]): Promise<void> {
    const request = get({ socketPath, path: '/v1/data/allowedDomains', agent: false });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const { result } = (await json(response)) as { result?: unknown };
    if (!isDeepStrictEqual(result, allowedDomains))
      throw new Error('OPA does not serve the released bundle.');
  }

  return {
    async publish(allowedDomains) {
      const started = performance.now();
      released = { number: released.number + 1, bundle: await build(allowedDomains) };
      const built = performance.now();
      releases.emit('release');
      await activated();
      const times = { buildMs: built - started, activeMs: performance.now() - built };
      await expectActive(allowedDomains);
      return times;
    },
    async stop() {
      await opa.stop();
      server.closeAllConnections();
      server.close();
      folder.remove();
    },
  };
}
