// A change that another page hands to the policy editor. It travels in the browser's history and not in the address,
// so that no link can write into someone's draft.
import * as z from 'zod';
import { policyPath } from './address.js';

const path = z.array(z.string());
const scalar = z.union([z.string(), z.number(), z.boolean()]);

const proposalSchema = z.object({
  /** With the path of a file that has a `settings` key. */
  edit: z.union([z.object({ path, append: scalar }), z.object({ path, set: scalar })]),
  /** What the draft does once it has the edit, as a sentence. */
  effect: z.string(),
  risks: z.array(z.string()),
});
export type Proposal = z.infer<typeof proposalSchema>;

/** The props of a link that opens a draft of a policy with the change in it. */
export function proposing(name: string, proposal: Proposal): { to: string; state: { proposal: Proposal } } {
  return { to: policyPath(name, '/edit'), state: { proposal } };
}

export function proposalIn(state: unknown): Proposal | undefined {
  return z.object({ proposal: proposalSchema }).safeParse(state).data?.proposal;
}
