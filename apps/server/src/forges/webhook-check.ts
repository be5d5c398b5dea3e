import { Readable } from 'node:stream';
import { forgeRoutes } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { ServerConfig } from '../config/server-config.js';
import { ApiProblem, invalidField } from '../http/api-problem.js';
import { DIALECTS } from './forges.js';

export const MAX_WEBHOOK_BYTES = 2 * 1024 * 1024;

/**
 * Verifies a webhook on the bytes that were sent, before anything parses them. In their place the route gets
 * `{repository, branch}` for a pull request that ended, and `{}` for any other event.
 */
@Injectable()
export class WebhookCheck {
  constructor(
    private readonly config: ServerConfig,
    http: HttpAdapterHost,
  ) {
    http.httpAdapter
      .getInstance<FastifyInstance>()
      .addHook('preParsing', async (request, _reply, payload) =>
        request.routeOptions.config.endpoint?.route === forgeRoutes.webhook
          ? this.verified(request, payload)
          : payload,
      );
  }

  private async verified({ params, raw: { headers } }: FastifyRequest, payload: Readable): Promise<Readable> {
    const forge = this.config.forges.find(
      ({ host }) => host === (params as { host: string }).host.toLowerCase(),
    );
    if (!forge?.webhookSecret)
      throw new ApiProblem('not-found', 'No forge of that host has a webhook secret.');
    const [bytes, dialect] = [await bytesOf(payload), DIALECTS[forge.kind]];
    if (!dialect.isSigned(forge.webhookSecret, headers, bytes))
      throw new ApiProblem('unauthorized', "The delivery is not signed with this forge's webhook secret.");

    const ended = dialect.endedBranch(eventIn(bytes.toString(), headers['content-type']));
    const notice = ended ? { repository: `${forge.host}/${ended.path}`, branch: ended.branch } : {};
    headers['content-type'] = 'application/json';
    return Object.assign(Readable.from([JSON.stringify(notice)], { objectMode: false }), {
      receivedEncodedLength: bytes.length,
    });
  }
}

async function bytesOf(payload: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  // Read to the end, so that the sender gets the reply. The request timeout bounds it.
  for await (const chunk of payload as AsyncIterable<Buffer>) {
    if ((size += chunk.length) <= MAX_WEBHOOK_BYTES) chunks.push(chunk);
  }
  if (size > MAX_WEBHOOK_BYTES)
    throw new ApiProblem(
      'too-large',
      `The request is over this route's limit of ${MAX_WEBHOOK_BYTES} bytes.`,
    );
  return Buffer.concat(chunks);
}

/** GitHub sends a form unless its webhook is set to JSON. */
function eventIn(text: string, type = ''): unknown {
  try {
    const isForm = type.startsWith('application/x-www-form-urlencoded');
    return JSON.parse(isForm ? (new URLSearchParams(text).get('payload') ?? '') : text);
  } catch {
    throw invalidField('body', 'it holds no JSON event');
  }
}
