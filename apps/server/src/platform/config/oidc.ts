// The variables that configure sign-in through an OpenID Connect provider.
import { LockstepError } from '@lockstep/model';
import { isLoopback, roleSchema, type Role } from '@lockstep/protocol';
import * as z from 'zod';

export interface OidcConfig {
  issuer: string;
  clientId: string;
  clientSecret: string | undefined;
  scopes: string;
  nameClaim: string;
  groupsClaim: string;
  groupRoles: { role: Role; group: string }[];
}

function isIssuer(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : null;
  // openid-client does not compare the issuer when it is given the discovery document's own address.
  if (!url || text.includes('/.well-known/')) return false;
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname));
}

const groupRolesSchema = z.string().transform((text, context) =>
  // A group may be a distinguished name, which has commas and equals signs of its own.
  text.split(';').flatMap((pair) => {
    const [, name, group] = /^\s*(\w+)\s*=\s*(.*\S)\s*$/.exec(pair) ?? [];
    const { data: role } = roleSchema.safeParse(name);
    if (role && group && !/,\s*(admin|author|approver|auditor)=/.test(group)) return [{ role, group }];
    if (pair.trim()) context.addIssue('must look like admin=GROUP;author=GROUP;approver=GROUP;auditor=GROUP');
    return [];
  }),
);

export const oidcVariables = z.object({
  LOCKSTEP_OIDC_ISSUER: z
    .string()
    .refine(isIssuer, 'must be the issuer, such as https://id.example.com; plain HTTP only on loopback')
    .optional(),
  LOCKSTEP_OIDC_CLIENT_ID: z.string().optional(),
  LOCKSTEP_OIDC_CLIENT_SECRET: z.string().optional(),
  LOCKSTEP_OIDC_SCOPES: z.string().default('openid email profile'),
  LOCKSTEP_OIDC_NAME_CLAIM: z.string().default('email'),
  LOCKSTEP_OIDC_GROUPS_CLAIM: z.string().default('groups'),
  LOCKSTEP_OIDC_ROLES: groupRolesSchema.default([]),
});

export function readOidc(
  values: z.infer<typeof oidcVariables>,
  knowsAddress: boolean,
): OidcConfig | undefined {
  const { LOCKSTEP_OIDC_ISSUER: issuer, LOCKSTEP_OIDC_CLIENT_ID: clientId } = values;
  if (!issuer && !clientId) return undefined;
  if (!issuer || !clientId)
    throw new LockstepError(
      'cannot-start',
      'Set both LOCKSTEP_OIDC_ISSUER and LOCKSTEP_OIDC_CLIENT_ID, or neither.',
    );
  if (!knowsAddress)
    throw new LockstepError(
      'cannot-start',
      'LOCKSTEP_OIDC_ISSUER needs LOCKSTEP_PUBLIC_URL, to which browsers are sent back.',
    );
  return {
    issuer,
    clientId,
    clientSecret: values.LOCKSTEP_OIDC_CLIENT_SECRET,
    scopes: [...new Set(['openid', ...(values.LOCKSTEP_OIDC_SCOPES.match(/[^\s,]+/g) ?? [])])].join(' '),
    nameClaim: values.LOCKSTEP_OIDC_NAME_CLAIM,
    groupsClaim: values.LOCKSTEP_OIDC_GROUPS_CLAIM,
    groupRoles: values.LOCKSTEP_OIDC_ROLES,
  };
}
