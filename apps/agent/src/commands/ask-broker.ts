// All that a sandboxed command can ask of its broker, and how it asks.
import { randomBytes } from 'node:crypto';
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { readJson } from '@lockstep/disk';
import { ACTIVITY_OUTCOMES, EXCEPTION_KINDS, relayedCode } from '@lockstep/model';
import { CommandError, usageError } from '@lockstep/terminal';
import * as z from 'zod';
import { signSchema } from '../host/block-signs.js';
import type { Root } from '../host/root.js';
import { BROKER_VARIABLE, needsOwnTerminal } from '../host/sandbox.js';
import { QUESTIONS } from '../launch/run/broker.js';
import { answerSchema, MAX_REQUEST_BYTES } from '../state/spool/request.js';

/** A scan may take half a minute for one step, and questions are answered one at a time. */
const WAIT_MS = 120_000;
const LOOK_MS = 20;

export const PROBE_KINDS = ['connect', 'read', 'write', 'command', 'fetch', 'extension'] as const;

/** The sandbox chooses every value in it. So it names no account, and no file that would be read for it. */
export const questionSchema = z.discriminatedUnion('name', [
  z.object({ name: z.enum(['status', 'readout', 'requests']) }),
  z.object({
    name: z.literal('explain'),
    kind: z.enum(PROBE_KINDS),
    target: z.string(),
    extension: z.string().optional(),
    project: z.string().optional(),
    settings: z.string().startsWith('{').optional(),
    workingFolder: z.string().nullable(),
  }),
  z.object({
    name: z.literal('request'),
    kind: z.enum(EXCEPTION_KINDS),
    written: z.string(),
    reason: z.string(),
    seconds: z.int().positive().optional(),
    untilMerge: z.boolean(),
    workingFolder: z.string().nullable(),
  }),
  z.object({
    name: z.literal('activity'),
    /** In seconds. */
    since: z.int().positive(),
    outcome: z.enum(ACTIVITY_OUTCOMES).optional(),
  }),
  z.object({ name: z.literal('blocked'), signs: z.array(signSchema).max(20), folder: z.string() }),
]);
export type Question = z.infer<typeof questionSchema>;

export const envelopeSchema = z.object({
  /** It becomes the name of the answer's file. */
  id: z.string().regex(/^[0-9a-f]{32}$/),
  /** The asker's `--root`. A broker answers only for its own. */
  root: z.string().nullable(),
  question: z.unknown(),
});

/** The broker's reply, or null if this sandbox has no broker. A refusal is thrown. */
export async function askBroker<Reply>(
  root: Root,
  question: Question,
  waitMs = WAIT_MS,
): Promise<Reply | null> {
  const folder = process.env[BROKER_VARIABLE];
  if (!folder) return null;
  const id = randomBytes(16).toString('hex');
  // The first line break ends whatever an interrupted command left in the pipe.
  const line = Buffer.from(`\n${JSON.stringify({ id, root: root.folder, question })}\n`);
  if (line.length > MAX_REQUEST_BYTES)
    throw usageError(`From a sandbox, at most ${MAX_REQUEST_BYTES / 1024} KiB can be asked about.`);
  if (!send(folder, line)) return null;

  for (const deadline = performance.now() + waitMs; performance.now() < deadline; await delay(LOOK_MS)) {
    const answer = readJson(join(folder, `${id}.json`), answerSchema);
    if (answer.state !== 'read') {
      if (send(folder, Buffer.alloc(0))) continue;
      return null;
    }
    if ('reply' in answer.value) return answer.value.reply as Reply | null;
    const { code, message } = answer.value.error;
    throw code === 'usage' ? usageError(message) : new CommandError(relayedCode(code), message);
  }
  throw busy();
}

/** For a command that has no other way to answer. */
export async function requireBroker<Reply>(root: Root, question: Question): Promise<Reply> {
  const reply = await askBroker<Reply>(root, question);
  if (reply === null) throw needsOwnTerminal(question.name);
  return reply;
}

/** False when nobody reads the pipe. */
function send(folder: string, bytes: Buffer): boolean {
  let pipe: number;
  try {
    pipe = openSync(join(folder, QUESTIONS), constants.O_WRONLY | constants.O_NONBLOCK);
  } catch {
    return false;
  }
  try {
    if (writeSync(pipe, bytes) === bytes.length) return true;
  } catch {
    // It is full.
  } finally {
    closeSync(pipe);
  }
  throw busy();
}

function busy(): CommandError {
  const message =
    'Too many questions from this sandbox wait for an answer. Try again, or use your own terminal.';
  return new CommandError('busy', message);
}
