import { policyRoutes, type PolicyStatus, type RevisionSummary } from '@lockstep/protocol';
import { Alert, Button } from '@mantine/core';
import { Pencil, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';
import { useChange } from '../api/use-change.js';
import { useRead } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { count } from '../parts/text.js';
import { Loaded } from '../parts/loaded.js';
import { Page, PageTabs } from '../parts/page.js';
import { useMay } from '../api/session.js';
import { StateBadge } from '../parts/state-badge.js';
import { RevisionState } from './revision-state.js';
import { leadOf, usePolicyStatuses } from './policy-list.js';
import { policyPath } from '../parts/address.js';

export interface PolicyRecord {
  name: string;
  /** Undefined once nothing of it is in force, staged or monitored. */
  entry: PolicyStatus | undefined;
  statuses: PolicyStatus[];
  /** Oldest first, and never empty. */
  history: RevisionSummary[];
}

/** The heading and tabs that a policy's pages share. */
export function PolicyFrame({ children }: { children: (policy: PolicyRecord) => ReactNode }): ReactNode {
  const { name = '' } = useParams();
  const may = useMay();
  const statusQuery = usePolicyStatuses();
  const histories = useRead(policyRoutes.history, { params: { name } }, { every: 5000 });
  const entry = statusQuery.data?.find((each) => each.name === name);
  const lead = entry && histories.data?.find(({ revision }) => revision === leadOf(entry)?.revision);
  const tabs = [
    { to: policyPath(name), label: 'Policy' },
    { to: policyPath(name, '/history'), label: 'History' },
    { to: policyPath(name, '/compare'), label: 'Compare' },
  ];
  return (
    <Page
      title={name}
      back={{ to: '/policies', label: 'Policies' }}
      badge={
        lead && (
          <>
            <RevisionState of={lead} entry={entry} size="lg" />
            {leadOf(entry)?.learn && <StateBadge state="learning" size="lg" />}
          </>
        )
      }
      actions={
        entry && (
          <>
            {entry.current && may(policyRoutes.delete) && <Delete entry={entry} />}
            {may(policyRoutes.publish) && (
              <Button
                component={Link}
                to={policyPath(name, entry.monitored ? '/edit?mode=monitor' : '/edit')}
                variant={entry.monitored ? 'default' : 'filled'}
                leftSection={<Pencil size={15} />}
              >
                Edit
              </Button>
            )}
          </>
        )
      }
    >
      <Loaded query={histories}>
        {(history) => (
          <Loaded query={statusQuery}>
            {(statuses) => (
              <>
                <PageTabs tabs={tabs} />
                {!entry && (
                  <Alert
                    role="note"
                    color="gray"
                    icon={<Trash2 size={18} />}
                    title="This policy is not in force"
                  >
                    No revision of it is in force, in a rollout or monitored. A rollback brings one back.
                  </Alert>
                )}
                {children({ name, entry, statuses, history })}
              </>
            )}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

/** The question closes if the policy changes meanwhile, and the server refuses if the page has not noticed yet. */
function Delete({ entry }: { entry: PolicyStatus }): ReactNode {
  const { name, devices, rollout, current, staged, monitored } = entry;
  const base = Math.max(...[current, staged, monitored].map((each) => each?.revision ?? 0));
  const remove = useChange(policyRoutes.delete, { done: `${name} is deleted.` });
  return (
    <ConfirmButton
      key={base}
      label="Delete"
      title={`Delete ${name}?`}
      danger
      onConfirm={() => remove.mutateAsync({ params: { name }, query: { base } })}
    >
      {`It is assigned to ${count(devices.assigned, 'device')}. Each moves to the next policy that matches, which may allow more, or keeps this one if none does.${
        rollout ? ` Rollout ${rollout.id} ends.` : ''
      }${monitored ? ` The monitoring of revision ${monitored.revision} ends.` : ''} Its history stays.`}
    </ConfirmButton>
  );
}
