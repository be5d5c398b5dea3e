import { activityCountSchema, hostEntrySchema, policyRefSchema } from '@lockstep/model';
import * as z from 'zod';
import { monitorRoutes } from './monitor-routes.js';
import type { Route } from './route.js';
import { askedBySchema, coverageSchema } from './traffic.js';

const suggestedHostSchema = hostEntrySchema.extend({
  /** Under `extensions.mcpServers`: the name of the extension that asked. */
  extension: z.string().optional(),
  /** The hosts that a wildcard stands for. */
  covers: z.array(z.string()).optional(),
  ...askedBySchema.shape,
});
export type SuggestedHost = z.infer<typeof suggestedHostSchema>;

export const hostSuggestionsSchema = z.object({
  /** The newest revision: the monitored one, else one in a rollout, else the one in force. */
  policy: policyRefSchema,
  learns: z.boolean(),
  /** Of the devices that have the policy, or monitor it. */
  coverage: coverageSchema,
  /** How many entries there are. `entries` has those of most people. */
  total: z.number().int(),
  entries: z.array(suggestedHostSchema),
  /** The targets that get no entry. */
  dismissed: z.array(z.string()),
  /** The policies that extend it. Their devices' hosts are suggested for them. */
  descendants: z.array(z.string()),
});
export type HostSuggestions = z.infer<typeof hostSuggestionsSchema>;

const { params, query } = monitorRoutes.show;

export const suggestionRoutes = {
  list: {
    method: 'GET',
    path: '/v1/policies/:name/suggestions',
    summary: "Entries for the unlisted hosts that a policy's devices asked for, those of most people first",
    access: 'reader',
    params,
    query,
    response: hostSuggestionsSchema,
  },
  entry: {
    method: 'GET',
    path: '/v1/policies/:name/entry',
    summary: 'The entry that would allow one target in a policy, and its risks',
    access: 'reader',
    params,
    query: activityCountSchema.pick({ target: true, kind: true, extension: true }),
    response: hostEntrySchema.extend({
      state: z.enum(['missing', 'allowed', 'denied']),
      /** Where the list is in the file. Null for an extension's, which needs its command line. */
      path: z.array(z.string()).nullable(),
    }),
  },
} as const satisfies Record<string, Route>;
