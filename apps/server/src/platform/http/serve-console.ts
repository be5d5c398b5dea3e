import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fastifyStatic } from '@fastify/static';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { ApiProblem, noSuchRoute } from '../api-problem.js';

/** The console is built beside the server's bundle. */
const FOLDER = join(import.meta.dirname, '../console');
/** The build writes this wherever the page needs its nonce. */
const NONCE_MARK = 'LOCKSTEP-NONCE';

/** Serves the console's files under /assets, and its one page at every other address outside the API. */
export async function serveConsole(fastify: FastifyInstance): Promise<void> {
  const root = join(FOLDER, 'assets');
  await fastify.register(fastifyStatic, { root, serve: false, preCompressed: true, suppressWarning: true });
  const options = { config: { page: true as const } };
  // Each name holds a hash of the file, so a browser may keep it.
  fastify.get<{ Params: { name: string } }>('/assets/:name', options, ({ params: { name } }, reply) => {
    if (!/^\w[\w.-]{0,200}$/.test(name)) throw noSuchRoute();
    return reply.sendFile(name, { immutable: true, maxAge: '365d' });
  });
  fastify.get('/*', options, ({ url }, reply) => {
    if (/^\/(v\d+|assets|\.well-known)([/?]|$)/.test(url)) throw noSuchRoute();
    return sendPage(reply);
  });
}

async function sendPage(reply: FastifyReply): Promise<FastifyReply> {
  const page = await readFile(join(FOLDER, 'index.html'), 'utf8').catch(() => {
    throw new ApiProblem('not-found', 'This build has no console. "npm run build" makes it.');
  });
  const nonce = randomBytes(16).toString('base64');
  return reply
    .type('text/html; charset=utf-8')
    .headers({
      'content-security-policy': policyWith(nonce),
      'referrer-policy': 'no-referrer',
      'cross-origin-opener-policy': 'same-origin',
    })
    .send(page.replaceAll(NONCE_MARK, nonce));
}

/** The nonce is for styles only: the component library and the editor write theirs at run time. */
function policyWith(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data:",
    "connect-src 'self'",
    "form-action 'none'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}
