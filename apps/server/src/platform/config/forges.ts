// The variable that lists the GitHub and GitLab servers which devices may ask about.
import { serverUrl } from '@lockstep/protocol';
import * as z from 'zod';

const apiSchema = z.string().transform((text, context) => {
  try {
    return serverUrl(text);
  } catch {
    context.addIssue('must be an https address with no user, query or fragment; plain HTTP only on loopback');
    return z.NEVER;
  }
});

const forgeSchema = z
  .strictObject({
    kind: z.enum(['github', 'gitlab'], 'must be github or gitlab'),
    /** As remotes name it. */
    host: z.hostname('must be a host name, with no scheme or port').toLowerCase(),
    api: apiSchema.optional(),
    token: z
      .string('is required')
      .trim()
      .regex(/^[!-~]+$/, 'must be printable ASCII with no spaces'),
    webhookSecret: z.string().min(16, 'must be 16 characters or more').optional(),
    /** The only owners, groups or repositories that devices may ask about. */
    only: z.array(z.string().toLowerCase()).optional(),
  })
  .transform((forge) => ({ ...forge, api: forge.api ?? usualApi(forge.kind, forge.host) }));
export type ForgeConfig = z.output<typeof forgeSchema>;

function usualApi(kind: 'github' | 'gitlab', host: string): string {
  if (kind === 'gitlab') return `https://${host}/api/v4`;
  return host === 'github.com' || host.endsWith('.ghe.com')
    ? `https://api.${host}`
    : `https://${host}/api/v3`;
}

/** The value of `LOCKSTEP_FORGES`. No message repeats any of it. */
export const forgesSchema = z
  .string()
  .transform((text, context): unknown => {
    try {
      return [JSON.parse(text)].flat();
    } catch {
      context.addIssue('must be JSON, as in [{"kind":"github","host":"github.com","token":"..."}]');
      return z.NEVER;
    }
  })
  .pipe(z.array(forgeSchema))
  .refine((forges) => new Set(forges.map(({ host }) => host)).size === forges.length, 'names a host twice')
  .default([]);
