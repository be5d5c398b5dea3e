// The variables that configure the webhook and Slack.
import { LockstepError } from '@lockstep/model';
import { isLoopback } from '@lockstep/protocol';
import * as z from 'zod';

export interface WebhookSettings {
  url: URL;
  /** Each one signs every message, so that a receiver can change to a new one with no gap. */
  secrets: Uint8Array[];
}

export interface SlackSettings {
  /** Whoever has it can post to the channel, so it is never logged or shown. */
  url: URL;
  /** How long a device must be silent before the channel is told. */
  silentMs: number;
}

function isSafeUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname));
}

export const webhookUrlSchema = z
  .string()
  .refine(isSafeUrl, 'must be an https:// URL; plain HTTP only on loopback');

const SECRET = /^whsec_[A-Za-z0-9+/]{32,86}={0,2}$/;

export const webhookSecretsSchema = z
  .string()
  .transform((text) => text.trim().split(/\s+/))
  .refine(
    (secrets) => secrets.every((secret) => SECRET.test(secret)),
    'must be whsec_ and then 24 to 64 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)',
  )
  .transform((secrets) => secrets.map((secret) => Buffer.from(secret.slice('whsec_'.length), 'base64')));

export function webhookSettings(
  url: string | undefined,
  secrets: Uint8Array[] | undefined,
): WebhookSettings | undefined {
  if (!url && !secrets) return undefined;
  if (!url || !secrets)
    throw new LockstepError(
      'cannot-start',
      'Set both LOCKSTEP_WEBHOOK_URL and LOCKSTEP_WEBHOOK_SECRET, or neither.',
    );
  return { url: new URL(url), secrets };
}
