import { exceptionRoutes, type Exception } from '@lockstep/protocol';
import { Button } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../api/api.js';
import { showFailure } from '../api/use-change.js';
import { readPublished } from '../editor/draft/published.js';
import type { Draft } from '../editor/draft/use-draft.js';
import { withLineFeeds } from '../editor/text/policy-text.js';
import { policyPath } from '../parts/paths.js';

/** Opens the editor on the device's policy with the exception written into it. */
export function PromoteButton({ exception: { id } }: { exception: Exception }): ReactNode {
  const navigate = useNavigate();
  const promote = useMutation({
    mutationFn: async () => {
      const { policy, revision, file, text } = await api.call(exceptionRoutes.promote, { params: { id } });
      const base = (await readPublished(policy, revision))?.text ?? null;
      const draft: Draft = { file, text: withLineFeeds(text), base };
      await navigate(`${policyPath(policy, '/edit')}?exception=${id}`, { state: draft });
    },
    onError: showFailure,
  });
  return (
    <Button variant="default" size="xs" loading={promote.isPending} onClick={() => promote.mutate()}>
      Draft as policy
    </Button>
  );
}
