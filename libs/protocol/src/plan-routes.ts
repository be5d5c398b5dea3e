import { extensionChangeSchema, findingSchema, policyRefSchema, problemSchema } from '@lockstep/model';
import { stoppedSettingSchema } from '@lockstep/trust';
import * as z from 'zod';
import { conflictSchema } from './api-error.js';
import { publicationSchema, publishRequestSchema } from './policy-routes.js';
import type { Route } from './route.js';
import { trafficSchema } from './traffic.js';

const amount = z.number().int();
const example = z.object({ id: z.uuid(), hostname: z.string() });

/** How many devices something is true of, and the first few of them. */
const concernSchema = z.object({
  devices: amount,
  examples: z.array(example.extend({ reason: z.string() })),
});
export type Concern = z.infer<typeof concernSchema>;

const moveSchema = z.object({
  /** Null is no policy. A device that moves to none keeps what it has installed. */
  from: z.string().nullable(),
  to: z.string().nullable(),
  devices: amount,
  examples: z.array(example),
});
export type Move = z.infer<typeof moveSchema>;

const affectedSchema = z.object({
  devices: amount,
  people: amount,
  examples: z.array(example.extend({ user: z.string().nullable(), file: z.string() })),
});
export type Affected = z.infer<typeof affectedSchema>;

const stoppedOverrideSchema = findingSchema
  .pick({ key: true, value: true })
  .extend({ reason: z.string(), target: stoppedSettingSchema.shape.target, ...affectedSchema.shape });
export type StoppedOverride = z.infer<typeof stoppedOverrideSchema>;

const changedExtensionSchema = extensionChangeSchema
  .pick({ kind: true, name: true, to: true })
  .extend(affectedSchema.shape);
export type ChangedExtension = z.infer<typeof changedExtensionSchema>;

/** What a publish would do to the devices that are not revoked, going by each one's last report. */
export const impactSchema = z.object({
  devices: amount,
  /** Those that would get other content to install. All that follows `moves` is about these. */
  reached: amount,
  moves: z.array(moveSchema),
  exempt: concernSchema,
  refuseToStart: concernSchema,
  /** The client would start, and its sandbox would not. */
  unavailable: concernSchema,
  shadowed: concernSchema,
  /** The policy has a rule that one of its targets cannot take, so a lock would be broken. Left out when there is none. */
  broken: concernSchema.optional(),
  needNewerAgent: concernSchema,
  /** Part or all of the forecast could not be made. */
  notKnown: concernSchema,
  /** Overrides that work today and would stop. `total` counts different ones. */
  overrides: z.object({
    total: amount,
    devices: amount,
    people: amount,
    commonest: z.array(stoppedOverrideSchema),
  }),
  /** Extensions that would newly be confined or blocked. `total` counts different ones. */
  extensions: z.object({
    total: amount,
    devices: amount,
    people: amount,
    commonest: z.array(changedExtensionSchema),
    /** The devices that gave no list of their extensions, or only part of one. */
    unlisted: amount,
  }),
  /** What their recorded hosts would have met. */
  traffic: trafficSchema,
});
export type Impact = z.infer<typeof impactSchema>;

/** A sentence for the devices that `extensions` cannot speak for. Empty when there are none. */
export function unlistedText({ unlisted }: Impact['extensions']): string {
  if (unlisted === 0) return '';
  const devices = `${unlisted.toLocaleString('en-US')} ${unlisted === 1 ? 'device' : 'devices'}`;
  return `${devices} gave no full list of extensions, so more may be confined or blocked there.`;
}

export const planSchema = z.object({
  policies: z.array(
    publicationSchema.shape.policies.element.extend({
      /** The current revision, 0 for a new policy. Send it as `base` to publish against what was planned. */
      base: amount,
      /** How many devices it would be assigned to. */
      devices: amount,
    }),
  ),
  removed: z.array(policyRefSchema),
  problems: z.array(problemSchema),
  /** The open rollouts that it would take the place of. */
  superseded: publicationSchema.shape.superseded,
  /** What it would undo or end. A publish is refused over someone else's, unless it has that base or the stamp. */
  conflicts: z.array(conflictSchema),
  /** Stands for the plan's results, and for all that it replaces: in force, monitored or in a rollout. */
  stamp: z.string(),
  impact: impactSchema,
});
export type Plan = z.infer<typeof planSchema>;

export const planRoutes = {
  plan: {
    method: 'POST',
    path: '/v1/plans',
    summary: 'What the same publication would do; nothing is stored',
    access: 'reader',
    body: publishRequestSchema,
    response: planSchema,
  },
} as const satisfies Record<string, Route>;
