// A real OpenID provider on loopback, and just enough of a browser to sign in through it.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { decodeJwt, SignJWT } from 'jose';
import Provider from 'oidc-provider';

const CLIENT = { client_id: 'lockstep', client_secret: 'a-client-secret-for-tests' };

export interface IdentityProvider {
  /** What a Lockstep server needs to use it. */
  env: Record<string, string>;
  /** The account of whoever signs in next. */
  account: { sub: string; email: string; groups: string[]; email_verified?: boolean };
  /** While set, each ID token is signed again with these claims: by the provider's key, unless `forged`. */
  alter: { claims?: object; forged?: boolean } | null;
  stop(): Promise<void>;
}

export async function startIdentityProvider(serverUrl: string): Promise<IdentityProvider> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const issuer = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const newKey = () => generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
  const key = newKey();
  const self: IdentityProvider = {
    env: {
      LOCKSTEP_OIDC_ISSUER: issuer,
      LOCKSTEP_OIDC_CLIENT_ID: CLIENT.client_id,
      LOCKSTEP_OIDC_CLIENT_SECRET: CLIENT.client_secret,
    },
    account: { sub: '', email: '', groups: [] },
    alter: null,
    async stop() {
      listener.close().closeAllConnections();
      await once(listener, 'close');
    },
  };
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${serverUrl}/v1/sign-in/callback`] }],
    jwks: { keys: [{ ...key.export({ format: 'jwk' }), kid: 'key' }] },
    cookies: { keys: ['a-cookie-key-for-tests'] },
    claims: { email: ['email', 'email_verified'], profile: ['groups'] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    findAccount: (_, accountId) => ({ accountId, claims: () => self.account }),
  });
  provider.use(async (context, next) => {
    if (context.path.startsWith('/interaction/')) {
      const accountId = self.account.sub;
      const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
      grant.addOIDCScope('openid email profile');
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return context.redirect(await provider.interactionResult(context.req, context.res, result));
    }
    await next();
    const body = context.body as { id_token?: string } | undefined;
    if (!self.alter || !body?.id_token) return;
    body.id_token = await new SignJWT({ ...decodeJwt<object>(body.id_token), ...self.alter.claims })
      .setProtectedHeader({ alg: 'RS256', kid: 'key' })
      .sign(self.alter.forged ? newKey() : key);
  });
  const handle = provider.callback();
  listener.on('request', (request, response) => void handle(request, response));
  return self;
}

export class Browser {
  /** Each cookie as it was last set, by name. */
  readonly cookies = new Map<string, string>();

  async fetch(url: string | URL, method = 'GET', headers = {}): Promise<Response> {
    const cookie = [...this.cookies.values()].map((line) => line.split(';')[0]).join('; ');
    const response = await fetch(url, { method, headers: { cookie, ...headers }, redirect: 'manual' });
    for (const line of response.headers.getSetCookie()) this.cookies.set(line.split('=')[0]!, line);
    return response;
  }

  /** Follows redirects. `meddle` may change each address on the way. */
  async visit(address: string, meddle?: (url: URL) => void): Promise<{ status: number; text: string }> {
    const url = new URL(address);
    meddle?.(url);
    const response = await this.fetch(url);
    const [location, text] = [response.headers.get('location'), await response.text()];
    return location ? this.visit(new URL(location, url).href, meddle) : { status: response.status, text };
  }
}
