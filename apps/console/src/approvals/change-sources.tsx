import { approvalRoutes, planRoutes, type Approval, type Plan } from '@lockstep/protocol';
import { Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import * as z from 'zod';
import { useRead } from '../api/use-read.js';
import { CopyBlock } from '../parts/copy.js';
import { Loaded } from '../parts/loaded.js';
import { PlanView } from '../policies/changes/plan-view.js';

/** The parts of a binding that the console shows. Each kind of change has its own. */
const bindingSchema = z.object({
  policies: z.array(z.object({ name: z.string(), base: z.number(), after: z.string() })).catch([]),
  removed: z.array(z.object({ name: z.string() })).catch([]),
  endsRollouts: z.array(z.number()).catch([]),
  device: z.string().nullable().catch(null),
});
export type Binding = z.infer<typeof bindingSchema>;

export function bindingOf({ binding }: Approval): Binding {
  return bindingSchema.parse(binding);
}

/** Whether a plan that was made from a held change's files arrives at the very revisions that the change would publish. */
export function isPlanOf(plan: Plan, { policies, removed }: Binding): boolean {
  const bound = ({ name, digest }: Plan['policies'][number]): boolean =>
    policies.some((policy) => policy.name === name && policy.after === digest);
  return plan.removed.length === removed.length && plan.policies.every(bound);
}

/** The files that a held change publishes and, while it waits, what they would do to the fleet. */
export function ChangeSources({ approval }: { approval: Approval }): ReactNode {
  const query = useRead(approvalRoutes.show, { params: { id: approval.id } });
  return (
    <Loaded query={query} rows={2}>
      {({ sources }) => (
        <Stack gap="sm">
          {sources.length === 0 && <Text c="dimmed">It changes the text of no policy file.</Text>}
          {sources.length > 0 && approval.state === 'pending' && (
            <Forecast approval={approval} sources={sources} />
          )}
          {sources.map(({ file, text }, index) => (
            <Stack key={index} gap={6}>
              <Title order={3}>{file}</Title>
              <CopyBlock text={text} label={`text of ${file}`} />
            </Stack>
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

interface ForecastProps {
  approval: Approval;
  sources: { file: string; text: string }[];
}

function Forecast({ approval, sources }: ForecastProps): ReactNode {
  const query = useRead(planRoutes.plan, { body: { policies: sources } });
  return (
    <>
      <Title order={3}>Who would be affected</Title>
      <Loaded query={query} rows={2}>
        {(plan) =>
          isPlanOf(plan, bindingOf(approval)) ? (
            <PlanView plan={plan} />
          ) : (
            <Text c="dimmed">
              There is no forecast: the change does more than publish these files as they are.
            </Text>
          )
        }
      </Loaded>
    </>
  );
}
