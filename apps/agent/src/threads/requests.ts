// What an account may ask of the agent about its threads.
import { threadSchema } from '@lockstep/threads';
import * as z from 'zod';
import { placeSchema } from '../state/threads.js';

const name = z.string().min(1).max(36);

export const addThread = { name: 'thread.add', body: placeSchema, reply: threadSchema };

export const listThreads = { name: 'thread.list', body: z.null(), reply: z.array(threadSchema) };

export const editSchema = z.discriminatedUnion('action', [
  z.object({ action: z.enum(['settle', 'unsettle']) }),
  z.object({ action: z.enum(['pin', 'archive', 'opt-out']), on: z.boolean() }),
  z.object({ action: z.literal('snooze'), until: z.iso.datetime().nullable() }),
]);
export type Edit = z.infer<typeof editSchema>;

export const editThread = {
  name: 'thread.edit',
  body: z.object({ thread: name, edit: editSchema }),
  reply: threadSchema,
};

export const sweepThreads = {
  name: 'thread.sweep',
  body: z.null(),
  reply: z.object({
    swept: z.int(),
    settled: z.array(z.string()),
    warnings: z.array(z.string()),
    trace: z.array(z.unknown()),
  }),
};

/** Sent as a run starts and as it ends. */
export const noteRun = {
  name: 'thread.run',
  body: z.object({
    thread: name,
    pid: z.int32().positive(),
    started: z.string().max(40),
    since: z.iso.datetime(),
    ended: z.boolean(),
  }),
  reply: z.null(),
};
