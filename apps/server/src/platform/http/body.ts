import type { Readable } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { invalidField, tooLarge } from '../api-problem.js';
import { checkJsonShape } from './json-shape.js';
import { bodyLimitOf } from './request-limits.js';

/** Replaces Fastify's parsers, which bound only a body's bytes and not the memory that it takes. */
export function parseBodies(fastify: FastifyInstance): void {
  const parseJson = fastify.getDefaultJsonParser('error', 'error');
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', async (request: FastifyRequest, payload: Readable) => {
    const bytes = await readBody(request, payload);
    checkJsonShape(bytes);
    return new Promise((resolve, reject) => {
      void parseJson(request, bytes.toString(), (error, body) => (error ? reject(error) : resolve(body)));
    });
  });
  fastify.addContentTypeParser('text/plain', async (request: FastifyRequest, payload: Readable) =>
    (await readBody(request, payload)).toString(),
  );
}

/**
 * Copies into one buffer, since a list of one-byte chunks would take a hundred times the body's size. Past the
 * route's limit it fails at once, and the rest is dropped as it arrives, so that the sender gets the reply.
 */
export function readBody(request: FastifyRequest, payload: Readable): Promise<Buffer> {
  const limit = bodyLimitOf(request.routeOptions.config.endpoint);
  return new Promise((resolve, reject) => {
    const cutOff = (): void => reject(invalidField('body', 'the connection closed before its end'));
    if (payload.destroyed) return cutOff();
    let held: Buffer = Buffer.alloc(0);
    let size = 0;
    const take = (chunk: Buffer): void => {
      const needed = size + chunk.length;
      if (needed > limit) return finish(() => reject(tooLarge(limit)));
      if (size === 0) held = chunk;
      else {
        if (needed > held.length) held = Buffer.concat([held], Math.min(limit, 2 * needed));
        chunk.copy(held, size);
      }
      size = needed;
    };
    const end = (): void => finish(() => resolve(held.subarray(0, size)));
    const close = (): void => finish(cutOff);
    // A parked poll outlives its body by far, and must not keep it.
    const finish = (settle: () => void): void => {
      payload.off('data', take).off('end', end).off('close', close);
      settle();
    };
    payload.on('data', take).on('end', end).on('close', close);
  });
}
