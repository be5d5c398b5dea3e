import { serverRoutes, signInRoutes as routes, VERSION, type ResponseOf } from '@lockstep/protocol';
import { newSecret } from '@lockstep/trust';
import { Controller } from '@nestjs/common';
import * as z from 'zod';
import { KeyRing } from '../../keys/index.js';
import {
  ApiProblem,
  bearerOf,
  FailureLimit,
  invalidField,
  Log,
  RawReply,
  Serves,
  STATUS_OF,
  type Answer,
  type Call,
} from '../../platform/index.js';
import { Cookies, csrfTokenOf } from '../access/cookies.js';
import { IdentityProvider, signInFailed } from './identity-provider.js';
import { SESSION_SECONDS, Sessions } from './sessions.js';

const ATTEMPT_SECONDS = 600;

/** A sign-in under way. The browser carries it, so strangers cost the server no memory and any replica can finish it. */
const attemptSchema = routes.start.query.extend({
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
});

@Controller()
export class SignInController {
  private readonly limit = new FailureLimit('sign-ins', ['sign-in-failed']);

  constructor(
    private readonly provider: IdentityProvider,
    private readonly sessions: Sessions,
    private readonly cookies: Cookies,
    private readonly log: Log,
  ) {}

  @Serves(routes.methods)
  methods(): ResponseOf<typeof routes.methods> {
    return { startUrl: this.provider.urlOf(routes.start) };
  }

  @Serves(routes.start)
  async start({ query }: Call<typeof routes.start>): Promise<RawReply> {
    if (!query.port !== !query.challenge)
      throw invalidField('query', 'give both port and challenge, or neither');
    const attempt = { ...query, state: newSecret(), nonce: newSecret(), verifier: newSecret() };
    const value = Buffer.from(JSON.stringify(attempt)).toString('base64url');
    return new RawReply(303, {
      location: await this.provider.authorizationUrl(attempt),
      'set-cookie': this.cookies.write('sign-in', value, ATTEMPT_SECONDS),
    });
  }

  @Serves(routes.callback)
  async callback({ request: { ip, url, headers } }: Call<typeof routes.callback>): Promise<RawReply> {
    const attempt = readAttempt(this.cookies.read('sign-in', headers.cookie));
    const forget = this.cookies.write('sign-in', '', 0);
    const toCommand = (result: Record<string, string>): RawReply =>
      new RawReply(303, {
        location: `http://127.0.0.1:${attempt?.port}/?${new URLSearchParams({ ...result, challenge: String(attempt?.challenge) }).toString()}`,
        'set-cookie': forget,
      });
    try {
      const secret = await this.limit.watch(ip, async () => {
        if (!attempt) throw signInFailed('This browser started no sign-in in the last ten minutes.');
        const account = await this.provider.account(url.replace(/^[^?]*/, ''), attempt);
        return this.sessions.open(account, attempt.challenge);
      });
      if (attempt?.port) return toCommand({ code: secret });
      return new RawReply(303, {
        location: String(this.provider.urlOf({ path: attempt?.next ?? routes.done.path })),
        'set-cookie': [forget, this.cookies.write('session', secret, SESSION_SECONDS)],
      });
    } catch (error) {
      if (!(error instanceof ApiProblem)) throw error;
      const { code, message, retryAfterSeconds: seconds } = error;
      this.log.info({ reason: message, ip }, 'refused a sign-in');
      if (attempt?.port && !seconds) return toCommand({ error: message });
      return page(
        STATUS_OF[code],
        'Not signed in',
        message,
        seconds ? { 'retry-after': String(seconds) } : {},
      );
    }
  }

  @Serves(routes.done)
  done({ identity: { name, roles } }: Call<typeof routes.done>): RawReply {
    return page(200, 'Signed in', `You are ${name}, with the role ${roles.join(', ')}.`);
  }

  @Serves(routes.redeem)
  redeem({ body, request }: Call<typeof routes.redeem>): Answer<typeof routes.redeem> {
    return this.limit.watch(request.ip, () => this.sessions.redeem(body.code, body.verifier));
  }

  @Serves(routes.browser)
  async browser({ identity, request }: Call<typeof routes.browser>): Promise<RawReply> {
    const token = bearerOf(request.headers);
    // A session that could open another could be extended for ever.
    if (!token) throw invalidField('authorization', 'send a token, and not a cookie');
    const { secret, expiresAt } = await this.sessions.openFor(identity, token);
    const cookie = this.cookies.write('session', secret, SESSION_SECONDS);
    return new RawReply(200, { 'set-cookie': cookie }, { expiresAt: expiresAt.toISOString() });
  }

  @Serves(routes.end)
  async end({ identity }: Call<typeof routes.end>): Promise<RawReply> {
    const ended = await this.sessions.end(identity);
    return new RawReply(200, { 'set-cookie': this.cookies.write('session', '', 0) }, { ended });
  }
}

function readAttempt(cookie = ''): z.infer<typeof attemptSchema> | undefined {
  try {
    return attemptSchema.parse(JSON.parse(Buffer.from(cookie, 'base64url').toString()));
  } catch {
    return undefined;
  }
}

@Controller()
export class SessionController {
  constructor(private readonly keys: KeyRing) {}

  @Serves(serverRoutes.session)
  session({ identity }: Call<typeof serverRoutes.session>): ResponseOf<typeof serverRoutes.session> {
    const { name, roles, token } = identity;
    return {
      name,
      roles,
      seenBy: token?.seenBy ?? [],
      expiresAt: token?.expiresAt?.toISOString() ?? null,
      csrfToken: token?.kind === 'browser' ? csrfTokenOf(token.hash) : null,
      version: VERSION,
      root: this.keys.current.root,
    };
  }
}

export function page(status: number, title: string, text: string, headers = {}): RawReply {
  const [heading, paragraph] = [title, text].map((each) =>
    each.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`),
  );
  return new RawReply(
    status,
    {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
      'referrer-policy': 'no-referrer',
      ...headers,
    },
    `<!doctype html>\n<html lang="en"><meta name="color-scheme" content="light dark"><title>Lockstep: ${heading}</title><h1>${heading}</h1><p>${paragraph}</p></html>\n`,
  );
}
