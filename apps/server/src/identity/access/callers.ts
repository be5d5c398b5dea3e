import { ROLES_WITH, type Access } from '@lockstep/protocol';
import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ApiProblem } from '../../platform/api-problem.js';
import { FIRST_ADMIN, PersonRepository } from '../people/person.repository.js';
import { identityOf, opens, tokenState, type Identity } from '../people/rights.js';
import type { TokenRow } from '../people/token.entity.js';
import { TokenRepository } from '../people/token.repository.js';
import { FailureLimit } from '../../platform/http/failure-limit.js';
import { Cookies, csrfTokenOf } from './cookies.js';
import { DeviceCredentials } from '../../devices/device-credentials.js';
import { LocalAccess } from './local-access.js';

const BEARER_KINDS = ['api', 'first-admin', 'login'] as const;

/** Says who is calling. Only hashes are compared, so timing tells nothing about a token. */
@Injectable()
export class Callers {
  private readonly limit = new FailureLimit('sign-ins', ['unauthorized']);

  constructor(
    private readonly tokens: TokenRepository,
    private readonly people: PersonRepository,
    private readonly devices: DeviceCredentials,
    private readonly local: LocalAccess,
    private readonly cookies: Cookies,
  ) {}

  /** Sets the request's `caller`, and for a person its `identity`. Throws unless they have `access`. */
  async admit(access: Access, request: FastifyRequest): Promise<void> {
    if (access === 'public') return;
    const bearer = bearerOf(request.headers);
    if (access === 'device') {
      // Not limited: an agent renews its credential on this refusal, as a whole fleet may have to after a restore.
      request.caller = await this.devices.deviceWith(hashOf(bearer));
      return;
    }
    const hash = hashOf(bearer ?? this.cookies.read('session', request.headers.cookie));
    const identity = await this.limit.watch(request.ip, () =>
      this.person(hash, bearer ? BEARER_KINDS : ['browser']),
    );
    request.caller = identity.name;
    if (!bearer && request.method !== 'GET') checkCsrf(request, hash);
    if (!opens(identity.roles, access)) {
      throw new ApiProblem(
        'forbidden',
        `This needs the role ${ROLES_WITH[access].join(' or ')}, and you are ${identity.name} with the role ${identity.roles.join(', ')}.`,
      );
    }
    request.identity = identity;
  }

  private async person(hash: string, kinds: readonly TokenRow['kind'][]): Promise<Identity> {
    const token = this.local.issued(hash) ? null : await this.activeToken(hash, kinds);
    if (token?.parentHash) return { ...(await this.person(token.parentHash, BEARER_KINDS)), token };
    const name = token?.person ?? FIRST_ADMIN;
    const person = await this.people.named(name);
    const identity = person && identityOf(person, token);
    if (!identity?.roles.length) throw new ApiProblem('unauthorized', `${name} no longer has a role here.`);
    return identity;
  }

  private async activeToken(hash: string, kinds: readonly TokenRow['kind'][]): Promise<TokenRow> {
    const token = await this.tokens.find({ hash });
    if (!token || !kinds.includes(token.kind))
      throw new ApiProblem('unauthorized', "The token is nobody's on this server, or still awaits approval.");
    const state = tokenState(token);
    if (state === 'active') return token;
    const remedy = token.role ? 'Ask an administrator for a new one' : 'Sign in again';
    throw new ApiProblem('unauthorized', `The token is ${state}. ${remedy}.`);
  }
}

export function bearerOf({ authorization = '' }: FastifyRequest['headers']): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(authorization)?.[1];
}

function hashOf(secret: string | undefined): string {
  if (!secret) throw new ApiProblem('unauthorized', 'This route needs "Authorization: Bearer TOKEN".');
  return sha256Hex(secret);
}

function checkCsrf({ headers }: FastifyRequest, sessionHash: string): void {
  if (sha256Hex(String(headers['x-csrf-token'])) === sha256Hex(csrfTokenOf(sessionHash))) return;
  throw new ApiProblem('forbidden', 'With a cookie, send the csrfToken of /v1/session as X-CSRF-Token.');
}
