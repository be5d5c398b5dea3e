import {
  ApiError,
  planRoutes,
  policyRoutes,
  type DraftText,
  type Publication,
  type PublishRequest,
} from '@lockstep/protocol';
import { Alert, Button, Group, Modal, Stack, Text } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { Clock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'react-router';
import { api } from '../../api/api.js';
import { Failure, Loaded } from '../../parts/loaded.js';
import { Section } from '../../parts/section.js';
import { ProblemList } from '../problem-list.js';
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
  /** Asks the server for the revision that the draft stands on. It throws `stale-base` if the published text has moved. */
  readBase: () => Promise<number>;
  onPublished: (publication: Publication) => void;
  onClose: () => void;
}

/** The plan, and then the publish of exactly what was planned. */
export function ReviewDialog({
  name,
  draft,
  before,
  mode,
  readBase,
  onPublished,
  onClose,
}: ReviewDialogProps): ReactNode {
  const [release, setRelease] = useState({ ...DEFAULT_RELEASE, mode });
  const terms = termsOf(release);
  const monitor = release.mode === 'monitor';
  const planned = useQuery({
    queryKey: ['plan', draft, monitor],
    queryFn: async ({ signal }) => {
      const body = { policies: [{ ...draft, base: await readBase() }], prune: false, strict: false };
      return { body, plan: await api.call(planRoutes.plan, { body: { ...body, monitor } }, { signal }) };
    },
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  const change = usePublication(policyRoutes.publish, { ownError: true });
  const publish = useMutation({
    mutationFn: async (body: PublishRequest) => {
      // A change to comments alone makes no revision, so `base` would not notice it.
      await readBase();
      return change.mutateAsync({ body });
    },
    onSuccess: (outcome) => outcome.shipped && onPublished(outcome.result),
  });
  const held = publish.data?.shipped === false ? publish.data.approval : null;
  const error = publish.error ?? planned.error;
  const isStale = error instanceof ApiError && error.code === 'stale-base';
  const send = (): void => {
    if (planned.data && terms) publish.mutate({ ...planned.data.body, ...terms });
  };
  const planAgain = (): void => {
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
              {({ plan }) => (
                <PlanSections plan={plan} monitored={monitor} text={{ before, after: draft.text }} />
              )}
            </Loaded>
          )}
          <>
            {error && <Failure error={error} title="Nothing was published" retry={planAgain} />}
            {error instanceof ApiError && error.details.problems && (
              <ProblemList problems={error.details.problems} />
            )}
            <Section title="How to release it">
              <ReleaseChoice release={release} onChange={setRelease} />
              {!monitor && <ProofNotice draft={draft} />}
            </Section>
            <Group justify="flex-end" gap="xs">
              <Button variant="default" onClick={onClose}>
                Back to the draft
              </Button>
              <Button
                disabled={!planned.data || planned.isFetching || !terms || isStale}
                loading={publish.isPending}
                onClick={send}
              >
                {MODES[release.mode].action}
              </Button>
            </Group>
          </>
        </Stack>
      )}
    </Modal>
  );
}
