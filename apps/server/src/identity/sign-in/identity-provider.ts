import { personNameSchema, signInRoutes, type Role } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import * as openid from 'openid-client';
import { ApiProblem, PublicAddress, reasonOf, ServerConfig, type OidcConfig } from '../../platform/index.js';
import { ordered } from '../people/rights.js';

const DISCOVERY_MS = 10 * 60_000;

/** What ties the provider's answer to the browser that asked. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

/** A person, as the identity provider describes them. */
export interface Account {
  /** The issuer and the subject, which never change. */
  id: string;
  name: string;
  roles: Role[];
}

export function signInFailed(why: string): ApiProblem {
  return new ApiProblem('sign-in-failed', why);
}

/** OpenID Connect's code flow with PKCE. The provider is first asked at a sign-in, so its outage stops nothing else. */
@Injectable()
export class IdentityProvider {
  private discovered: { client: openid.Configuration; until: number } | undefined;

  constructor(
    private readonly config: ServerConfig,
    private readonly address: PublicAddress,
  ) {}

  /** Null when no provider is configured. */
  urlOf({ path }: { path: string }): string | null {
    return this.config.oidc ? `${this.address.url()}${path}` : null;
  }

  async authorizationUrl({ state, nonce, verifier }: Checks): Promise<string> {
    return openid.buildAuthorizationUrl(await this.client(), {
      redirect_uri: String(this.urlOf(signInRoutes.callback)),
      scope: this.oidc.scopes,
      state,
      nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    }).href;
  }

  /** `search` is the query with which the browser came back, and is not yet trusted. */
  async account(search: string, checks: Checks): Promise<Account> {
    const client = await this.client();
    const claims = await this.claims(client, search, checks).catch((error: unknown) => {
      throw signInFailed(`The identity provider's answer was refused: ${causeOf(error)}.`);
    });
    const { nameClaim, groupsClaim, groupRoles } = this.oidc;
    const name = personNameSchema.safeParse(claims[nameClaim]);
    if (!name.success) throw signInFailed(`The identity provider gave no usable "${nameClaim}" claim.`);
    if (nameClaim === 'email' && [false, 'false'].some((no) => claims.email_verified === no))
      throw signInFailed('The identity provider has not verified your email address.');
    const groups = [claims[groupsClaim]].flat();
    return {
      id: JSON.stringify([claims.iss, claims.sub]),
      name: name.data,
      roles: ordered(groupRoles.filter(({ group }) => groups.includes(group)).map(({ role }) => role)),
    };
  }

  private async claims(
    client: openid.Configuration,
    search: string,
    { state, nonce, verifier }: Checks,
  ): Promise<Record<string, unknown>> {
    const tokens = await openid.authorizationCodeGrant(
      client,
      new URL(`${this.urlOf(signInRoutes.callback)}${search}`),
      { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true },
    );
    const signed = tokens.claims();
    if (!signed) throw new Error('it has no ID token');
    const complete = this.oidc.nameClaim in signed && this.oidc.groupsClaim in signed;
    if (complete || !client.serverMetadata().userinfo_endpoint) return signed;
    return { ...(await openid.fetchUserInfo(client, tokens.access_token, signed.sub)), ...signed };
  }

  private async client(): Promise<openid.Configuration> {
    if (this.discovered && this.discovered.until > performance.now()) return this.discovered.client;
    const { issuer, clientId, clientSecret } = this.oidc;
    const authentication = clientSecret ? openid.ClientSecretBasic(clientSecret) : openid.None();
    const url = new URL(issuer);
    const execute = [openid.enableNonRepudiationChecks];
    if (url.protocol === 'http:') execute.push(openid.allowInsecureRequests);
    const client = await openid
      .discovery(url, clientId, undefined, authentication, { execute, timeout: 10 })
      .catch((error: unknown) => {
        throw new ApiProblem('unavailable', `The identity provider cannot be used: ${causeOf(error)}.`);
      });
    this.discovered = { client, until: performance.now() + DISCOVERY_MS };
    return client;
  }

  private get oidc(): OidcConfig {
    if (this.config.oidc) return this.config.oidc;
    throw new ApiProblem('not-found', 'This server has no identity provider. Use a token.');
  }
}

/** openid-client puts the provider's code in `error`, and the check that failed in `cause`. */
function causeOf(error: unknown): string {
  const { error: code, cause } = error as { error?: unknown; cause?: unknown };
  return typeof code === 'string' ? code.slice(0, 100) : reasonOf(cause instanceof Error ? cause : error);
}
