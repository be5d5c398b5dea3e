import { Readable } from 'node:stream';
import { forgeRoutes } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { ApiProblem, checkJsonShape, invalidField, readBody, ServerConfig } from '../../platform/index.js';
import { DIALECTS } from './forges.js';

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

  private async verified(request: FastifyRequest, payload: Readable): Promise<Readable> {
    const [{ params }, { headers }] = [request, request.raw];
    const forge = this.config.forges.find(
      ({ host }) => host === (params as { host: string }).host.toLowerCase(),
    );
    if (!forge?.webhookSecret)
      throw new ApiProblem('not-found', 'No forge of that host has a webhook secret.');
    const dialect = DIALECTS[forge.kind];
    if (!dialect.mayBeSigned(forge.webhookSecret, headers)) throw notSigned();
    const bytes = await readBody(request, payload);
    if (!dialect.isSigned(forge.webhookSecret, headers, bytes)) throw notSigned();

    const ended = dialect.endedBranch(eventIn(bytes, headers['content-type']));
    const notice = ended ? { repository: `${forge.host}/${ended.path}`, branch: ended.branch } : {};
    headers['content-type'] = 'application/json';
    return Readable.from(Buffer.from(JSON.stringify(notice)));
  }
}

/** GitHub sends a form unless its webhook is set to JSON. */
function eventIn(bytes: Buffer, type = ''): unknown {
  const isForm = type.startsWith('application/x-www-form-urlencoded');
  const json = isForm ? Buffer.from(new URLSearchParams(bytes.toString()).get('payload') ?? '') : bytes;
  checkJsonShape(json);
  try {
    return JSON.parse(json.toString());
  } catch {
    throw invalidField('body', 'it holds no JSON event');
  }
}

function notSigned(): ApiProblem {
  return new ApiProblem('unauthorized', "The delivery is not signed with this forge's webhook secret.");
}
