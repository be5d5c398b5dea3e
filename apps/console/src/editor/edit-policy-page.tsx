import { ApiError } from '@lockstep/protocol';
import { useQuery } from '@tanstack/react-query';
import { useEffect, type ReactNode } from 'react';
import { useLocation, useParams, useSearchParams } from 'react-router';
import { Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { AuthorsOnly, PolicyEditor } from './policy-editor.js';
import { draftFrom, monitoredOrigin, unseenChange } from './draft/outdated.js';
import { readLatest } from './draft/published.js';
import { OutdatedNotices } from './draft/outdated-notices.js';
import { ProposalNotice } from './draft/proposal-notice.js';
import { draftSchema, useDraft } from './draft/use-draft.js';
import { Notice } from '../parts/section.js';

export function EditPolicyPage(): ReactNode {
  const { name = '' } = useParams();
  const exception = useSearchParams()[0].get('exception');
  // A draft made from an exception is kept apart, so that it replaces no other.
  const slot = exception ? `edit ${name} for ${exception}` : `edit ${name}`;
  return (
    <AuthorsOnly>
      <EditPolicy key={slot} name={name} slot={slot} />
    </AuthorsOnly>
  );
}

function EditPolicy({ name, slot }: { name: string; slot: string }): ReactNode {
  const kept = useDraft(slot);
  const promoted = draftSchema.safeParse(useLocation().state).data;
  const wantsPending = useSearchParams()[0].has('mode');
  const query = useQuery({
    queryKey: ['read', 'latest', name],
    queryFn: async () => {
      const found = await readLatest(name);
      if (found.current ?? found.pending ?? kept.draft) return found;
      throw new ApiError('not-found', `No policy is named "${name}".`);
    },
    refetchInterval: 15_000,
    gcTime: 0,
  });
  const latest = query.data;
  const source = (wantsPending ? latest?.pending : null) ?? latest?.current ?? latest?.pending;
  const start = promoted ?? (latest && source ? draftFrom(source, latest) : kept.draft);
  useEffect(() => {
    // Nothing of the draft is left to publish, as when a change that waited has been approved.
    if (!promoted && source && kept.draft?.text === source.text) kept.keep(null);
  });
  if (!latest || !start) {
    return (
      <Page title={`Edit ${name}`} back={{ to: '/policies', label: 'Policies' }}>
        <Loaded query={query} rows={10}>
          {() => null}
        </Loaded>
      </Page>
    );
  }

  const draft = kept.draft ?? start;
  const readBase = async (): Promise<number> => {
    const now = await readLatest(name);
    if (!unseenChange(draft, now)) return now.current?.revision ?? 0;
    await query.refetch();
    throw new ApiError(
      'stale-base',
      'Someone else has changed this policy. Go back to the draft to see how.',
    );
  };
  const isEdited = draft.text !== (draft.taken ?? draft.base);
  return (
    <PolicyEditor
      name={name}
      start={start}
      kept={kept}
      behind={unseenChange(draft, latest) !== null}
      origin={monitoredOrigin(draft, latest)}
      readBase={readBase}
      notices={
        <>
          {promoted && (
            <Notice>
              The exception is written in. Publishing this opens it for every device with this policy, for
              good.
            </Notice>
          )}
          {/* Whoever came with a proposal never chose between the revision in force and one that waits, so they are asked. */}
          <ProposalNotice draft={kept.draft ?? { ...draft, seen: undefined }} onChange={kept.keep} />
          <OutdatedNotices draft={draft} isEdited={isEdited} latest={latest} onChange={kept.keep} />
        </>
      }
    />
  );
}
