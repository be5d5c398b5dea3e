// Reads and checks the server's environment variables.
import { LockstepError, SILENCE_MS } from '@lockstep/model';
import { dataFolder, isLoopback, serverUrl } from '@lockstep/protocol';
import { LEASE_LIFETIME_MS } from '@lockstep/trust';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import * as z from 'zod';
import { LOG_LEVELS } from '../log.js';
import { forgesSchema } from './forges.js';
import { oidcVariables, readOidc } from './oidc.js';
import type { ServerConfig } from './server-config.js';
import { readTls } from './tls.js';
import { webhookSecretsSchema, webhookSettings, webhookUrlSchema } from './webhook.js';

const HOUR_MS = 3_600_000;

function wholeNumber(min: number, max: number): z.ZodType<number, string> {
  return z
    .string()
    .refine((text) => /^\d+$/.test(text) && +text >= min && +text <= max, {
      error: ({ input }) => `must be a whole number from ${min} to ${max}, not ${JSON.stringify(input)}`,
    })
    .transform(Number);
}

export const masterKeySchema = z
  .string()
  .trim()
  .regex(/^[\w+/-]{43}=?$/, 'must be 32 bytes in base64; make one with: openssl rand -base64 32')
  .transform((text) => Buffer.from(text, 'base64'));

const publicUrlSchema = z.string().transform((text, context) => {
  try {
    return serverUrl(text);
  } catch {
    context.addIssue(
      'must look like https://lockstep.example.com, with no user, query or fragment; plain HTTP only on loopback',
    );
    return z.NEVER;
  }
});

// No message repeats the value of a variable that may hold a secret.
const environmentSchema = z.object({
  LOCKSTEP_HOST: z
    .union([z.ipv4(), z.ipv6(), z.hostname()], 'must be an IP address or a host name, with no scheme or port')
    .default('127.0.0.1'),
  LOCKSTEP_PORT: wholeNumber(0, 65_535).default(7420),
  LOCKSTEP_PUBLIC_URL: publicUrlSchema.optional(),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, 'must look like postgres://user:password@host:5432/database')
    .optional(),
  LOCKSTEP_MASTER_KEY: masterKeySchema.optional(),
  LOCKSTEP_NEXT_MASTER_KEY: masterKeySchema.optional(),
  LOCKSTEP_CHECKPOINT_SECONDS: wholeNumber(1, 86_400).default(300),
  LOCKSTEP_WEBHOOK_URL: webhookUrlSchema.optional(),
  LOCKSTEP_WEBHOOK_SECRET: webhookSecretsSchema.optional(),
  LOCKSTEP_SILENT_HOURS: wholeNumber(SILENCE_MS / HOUR_MS, 8760).default(SILENCE_MS / HOUR_MS),
  LOCKSTEP_SLACK_WEBHOOK_URL: webhookUrlSchema.optional(),
  // Longer than from a Friday evening to a Tuesday morning.
  LOCKSTEP_SLACK_SILENT_HOURS: wholeNumber(SILENCE_MS / HOUR_MS, 8760).default(96),
  LOCKSTEP_ADMIN_TOKEN: z
    .string()
    .trim()
    .regex(/^[ -~]{32,1024}$/, 'must be 32 to 1024 ASCII characters; make one with: openssl rand -hex 32')
    .optional(),
  ...oidcVariables.shape,
  LOCKSTEP_LIFT_TWO_PERSON_RULE: z.stringbool('must be true or false').default(false),
  LOCKSTEP_TLS_CERT: z.string().optional(),
  LOCKSTEP_TLS_KEY: z.string().optional(),
  LOCKSTEP_BEHIND_PROXY: z.stringbool('must be true or false').default(false),
  LOCKSTEP_LEASE_SECONDS: wholeNumber(1, 366 * 86_400).default(LEASE_LIFETIME_MS / 1000),
  LOCKSTEP_MAX_POLLS: wholeNumber(1, 1_000_000).default(25_000),
  LOCKSTEP_REQUEST_SECONDS: wholeNumber(1, 3600).default(60),
  LOCKSTEP_RETENTION_MONTHS: wholeNumber(1, 600).default(15),
  LOCKSTEP_ACTIVITY_RETENTION_DAYS: wholeNumber(1, 3650).default(90),
  LOCKSTEP_FORGES: forgesSchema,
  LOCKSTEP_LOG_LEVEL: z.enum(LOG_LEVELS, `must be one of ${LOG_LEVELS.join(', ')}`).default('info'),
});

/** Names every bad value at once. An empty variable counts as unset. */
export function readEnvironment(env: NodeJS.ProcessEnv): ServerConfig {
  const parsed = environmentSchema.safeParse(
    Object.fromEntries(Object.entries(env).filter(([, value]) => value !== '')),
  );
  if (!parsed.success) {
    throw new LockstepError(
      'cannot-start',
      parsed.error.issues.map(({ path, message }) => `${path.join('.')} ${message}`).join('\n'),
    );
  }
  const values = parsed.data;
  if (values.DATABASE_URL && !values.LOCKSTEP_MASTER_KEY) {
    throw new LockstepError(
      'cannot-start',
      'LOCKSTEP_MASTER_KEY is required with DATABASE_URL; make one with: openssl rand -base64 32',
    );
  }
  const tls = readTls(values.LOCKSTEP_TLS_CERT, values.LOCKSTEP_TLS_KEY);
  if (!tls && !values.LOCKSTEP_BEHIND_PROXY && !isLoopback(values.LOCKSTEP_HOST)) {
    throw new LockstepError(
      'cannot-start',
      `LOCKSTEP_HOST is ${values.LOCKSTEP_HOST}, and plain HTTP is served only on loopback. ` +
        'Set LOCKSTEP_TLS_CERT and LOCKSTEP_TLS_KEY, or LOCKSTEP_BEHIND_PROXY=true if a proxy provides TLS.',
    );
  }
  const onLoopback = isLoopback(values.LOCKSTEP_HOST) && !values.LOCKSTEP_BEHIND_PROXY;
  return {
    host: values.LOCKSTEP_HOST,
    port: values.LOCKSTEP_PORT,
    publicUrl: values.LOCKSTEP_PUBLIC_URL,
    dataDir: dataFolder(env),
    databaseUrl: values.DATABASE_URL,
    masterKey: values.LOCKSTEP_MASTER_KEY,
    nextMasterKey: values.LOCKSTEP_NEXT_MASTER_KEY,
    checkpointMs: values.LOCKSTEP_CHECKPOINT_SECONDS * 1000,
    webhook: webhookSettings(values.LOCKSTEP_WEBHOOK_URL, values.LOCKSTEP_WEBHOOK_SECRET),
    slack: values.LOCKSTEP_SLACK_WEBHOOK_URL
      ? {
          url: new URL(values.LOCKSTEP_SLACK_WEBHOOK_URL),
          silentMs: values.LOCKSTEP_SLACK_SILENT_HOURS * HOUR_MS,
        }
      : undefined,
    silentMs: values.LOCKSTEP_SILENT_HOURS * HOUR_MS,
    adminToken: values.LOCKSTEP_ADMIN_TOKEN,
    oidc: readOidc(values, onLoopback || values.LOCKSTEP_PUBLIC_URL !== undefined),
    liftTwoPersonRule: values.LOCKSTEP_LIFT_TWO_PERSON_RULE,
    tls,
    behindProxy: values.LOCKSTEP_BEHIND_PROXY,
    leaseMs: values.LOCKSTEP_LEASE_SECONDS * 1000,
    maxPolls: values.LOCKSTEP_MAX_POLLS,
    requestMs: values.LOCKSTEP_REQUEST_SECONDS * 1000,
    retentionMonths: values.LOCKSTEP_RETENTION_MONTHS,
    activityRetentionDays: values.LOCKSTEP_ACTIVITY_RETENTION_DAYS,
    forges: values.LOCKSTEP_FORGES,
    logLevel: values.LOCKSTEP_LOG_LEVEL,
  };
}

/**
 * Reads the configuration in a short-lived Nest context, because the HTTP adapter needs the TLS settings before
 * the application exists.
 */
export async function loadConfig(): Promise<ServerConfig> {
  const context = await NestFactory.createApplicationContext(
    // A `.env` in whichever folder the server is started from must not steer it.
    await ConfigModule.forRoot({
      ignoreEnvFile: true,
      load: [() => ({ server: readEnvironment(process.env) })],
    }),
    { logger: false, abortOnError: false },
  );
  const config = context.get(ConfigService).getOrThrow<ServerConfig>('server');
  await context.close();
  return config;
}
