import { readPolicyText } from '@lockstep/editing';
import { labelsSchema } from '@lockstep/model';
import {
  ApiError,
  isOutcomeUnknown,
  monitorRoutes,
  planRoutes,
  policyRoutes,
  type DraftText,
  type Plan,
  type Publication,
  type PublishRequest,
} from '@lockstep/protocol';
import { Alert, Button, Group, Modal, Stack, Text } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { Clock } from 'lucide-react';
import { useMemo, useState, type ReactNode } from 'react';
import { Link } from 'react-router';
import { api } from '../../api/api.js';
import { showFailure, useChange } from '../../api/use-change.js';
import { SelectorCheck } from '../../parts/label-check.js';
import { Failure, Loaded } from '../../parts/loaded.js';
import { Notice, Section } from '../../parts/section.js';
import { isReleased } from '../draft/published.js';
import { ProblemList } from '../problem-list.js';
import { ConflictNotices } from '../../policies/publishing/conflict-notices.js';
import { ProofNotice } from '../../policies/publishing/proof-notice.js';
import { PlanSections } from './plan-sections.js';
import {
  DEFAULT_RELEASE,
  MODES,
  ReleaseChoice,
  termsOf,
  type Release,
} from '../../policies/publishing/release-choice.js';
import { usePublication } from '../../policies/publishing/review.js';

interface ReviewDialogProps {
  name: string;
  draft: DraftText;
  /** The text in force, if there is one. */
  before: string | null;
  mode: Release['mode'];
  /** The monitored revision that the draft is an edit of. */
  origin: number | undefined;
  /** Asks the server for the revision that the draft stands on. It throws `stale-base` if the published text has moved. */
  readBase: () => Promise<number>;
  /** With null, its reply was lost and it was found published later. */
  onPublished: (publication: Publication | null) => void;
  onClose: () => void;
}

function isTextOnly({ policies }: Plan): boolean {
  return policies.every(({ outcome }) => outcome === 'unchanged');
}

/** The plan, and then the publish of exactly what was planned. */
export function ReviewDialog({
  name,
  draft,
  before,
  mode,
  origin,
  readBase,
  onPublished,
  onClose,
}: ReviewDialogProps): ReactNode {
  const [release, setRelease] = useState({ ...DEFAULT_RELEASE, mode });
  const match = useMemo(() => labelsSchema.safeParse(readPolicyText(draft)?.match).data, [draft]);
  const wantsMonitor = release.mode === 'monitor';
  const planned = useQuery({
    queryKey: ['plan', draft, wantsMonitor],
    queryFn: async ({ signal }) => {
      const body = { policies: [{ ...draft, base: await readBase() }], prune: false, strict: false };
      const planAs = (monitor: boolean): Promise<Plan> =>
        api.call(planRoutes.plan, { body: { ...body, monitor } }, { signal });
      const asked = await planAs(wantsMonitor);
      const plan = wantsMonitor && isTextOnly(asked) ? await planAs(false) : asked;
      return { body: { ...body, stamp: plan.stamp }, plan };
    },
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  // With no new revision there is nothing to monitor or stage, and only a plain publish saves the text.
  const plan = planned.data?.plan;
  const chosen: Release = plan && isTextOnly(plan) ? { ...release, mode: 'publish' } : release;
  const terms = termsOf(chosen);
  const monitor = chosen.mode === 'monitor';
  const change = usePublication(policyRoutes.publish, { ownError: true });
  // Only a new revision replaces a monitored one, whose changes would otherwise outlive the edit that took them out.
  const takenBack = plan && isTextOnly(plan) ? origin : undefined;
  const stop = useChange(monitorRoutes.end, { done: 'Monitoring has stopped.' });
  const publish = useMutation({
    mutationFn: async (body: PublishRequest) => {
      // The stamp would refuse it too, but this also brings up the editor's offer to merge.
      await readBase();
      const outcome = await change.mutateAsync({ body });
      // A failure here reports itself, and the policy's page then still offers to stop it.
      if (takenBack && outcome.shipped)
        await stop.mutateAsync({ params: { name }, query: { revision: takenBack } }).catch(() => undefined);
      return outcome;
    },
    onSuccess: (outcome) => outcome.shipped && onPublished(outcome.result),
  });
  const held = publish.data?.shipped === false ? publish.data.approval : null;
  const error = publish.error ?? planned.error;
  const needsNewPlan = isOutcomeUnknown(error) || (error instanceof ApiError && error.code === 'stale-base');
  const send = (): void => {
    if (planned.data && terms) publish.mutate({ ...planned.data.body, ...terms });
  };
  const planAgain = async (): Promise<void> => {
    // A new plan would take the author's own publish for someone else's.
    const lost = isOutcomeUnknown(publish.error) && plan && !isTextOnly(plan) && publish.variables;
    if (lost && (await isReleased(name, lost))) return onPublished(null);
    publish.reset();
    void planned.refetch();
  };

  return (
    <Modal opened onClose={onClose} size="56rem" title={`Review ${name}`}>
      {held ? (
        <Stack>
          <Alert color="yellow" icon={<Clock size={18} />} title="Not published: it awaits approval">
            <Text>{`${held.summary}. It may open something, so a second person must approve it. Your draft is kept.`}</Text>
          </Alert>
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Back to the draft
            </Button>
            <Button component={Link} to="/approvals" autoFocus>
              See approvals
            </Button>
          </Group>
        </Stack>
      ) : (
        <Stack gap="sm">
          {!planned.error && (
            <Loaded query={planned} rows={8}>
              {(loaded) => (
                <PlanSections plan={loaded.plan} monitored={monitor} text={{ before, after: draft.text }} />
              )}
            </Loaded>
          )}
          <>
            {error && (
              <Failure
                error={error}
                title={publish.error ? 'Nothing was published' : 'This could not be planned'}
                retry={() => planAgain().catch(showFailure)}
              />
            )}
            {error instanceof ApiError && error.details.problems && (
              <ProblemList problems={error.details.problems} />
            )}
            {match && <SelectorCheck labels={match} slipsOnly />}
            <Section title="How to release it">
              <ReleaseChoice release={release} onChange={setRelease} />
              {chosen.mode !== release.mode && (
                <Notice>
                  The policy means what it did, so there is nothing to monitor or stage. Publish saves the
                  text.
                </Notice>
              )}
              {!monitor && <ProofNotice draft={draft} />}
            </Section>
            {takenBack && (
              <Notice urgent>
                {`Your draft takes back all that revision ${takenBack} changes. Publish stops monitoring it, and any descendant that was published with it.`}
              </Notice>
            )}
            {plan && !planned.error && <ConflictNotices conflicts={plan.conflicts} />}
            <Group justify="flex-end" gap="xs">
              <Button variant="default" onClick={onClose}>
                Back to the draft
              </Button>
              <Button
                disabled={!planned.data || planned.isFetching || !terms || needsNewPlan}
                loading={publish.isPending}
                onClick={send}
              >
                {MODES[chosen.mode].action}
              </Button>
            </Group>
          </>
        </Stack>
      )}
    </Modal>
  );
}
