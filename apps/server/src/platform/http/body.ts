import type { Readable } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { ApiProblem, invalidField, tooLarge } from '../api-problem.js';
import { bodyLimitOf, REQUEST_LIMITS } from './request-limits.js';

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
    // The listeners are removed so that a long poll does not keep its body in memory while it waits.
    const finish = (conclude: () => void): void => {
      payload.off('data', take).off('end', end).off('close', close);
      conclude();
    };
    payload.on('data', take).on('end', end).on('close', close);
  });
}

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Refuses JSON that nests too deeply or holds too many values, before any is built. Syntax is left to the parser. */
export function checkJsonShape(bytes: Uint8Array): void {
  const { jsonLevels, jsonValues } = REQUEST_LIMITS;
  let [levels, values, inText] = [0, 0, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (inText) {
      if (byte === BACKSLASH) at++;
      else if (byte === QUOTE) inText = false;
    } else if (byte === QUOTE) inText = true;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) levels--;
    else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (byte !== COMMA && ++levels > jsonLevels)
        throw invalidField('body', `it is nested more than ${jsonLevels} levels deep`);
      if (++values > jsonValues)
        throw new ApiProblem('too-large', `The body holds more than ${jsonValues} JSON values.`);
    }
  }
}
