// What an account may ask of the agent about exceptions.
import { exceptionRequestSchema } from '@lockstep/protocol';
import * as z from 'zod';
import { ownRequestSchema } from '../state/exception-requests.js';
import { placeSchema } from '../state/threads.js';

export const requestException = {
  name: 'exception.request',
  body: exceptionRequestSchema.pick({ kind: true, value: true, reason: true, seconds: true }).extend({
    place: placeSchema
      .required()
      .refine(({ branch }) => branch !== null, 'needs a branch')
      .nullable(),
  }),
  reply: ownRequestSchema,
};

export const listRequests = { name: 'exception.list', body: z.null(), reply: z.array(ownRequestSchema) };
