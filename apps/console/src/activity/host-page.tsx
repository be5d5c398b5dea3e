import { ACTIVITY_TARGET } from '@lockstep/model';
import { activityRoutes, type ActivityPerson } from '@lockstep/protocol';
import { Anchor, Box, Text } from '@mantine/core';
import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Navigate, useSearchParams } from 'react-router';
import { useMay } from '../api/session.js';
import { useRead } from '../api/use-read.js';
import { policyPath } from '../parts/address.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Pager, useCursor } from '../parts/pager.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { count, visible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { useLeaving } from '../parts/way-back.js';
import { ActivityFilters, activityQueryOf } from './activity-filters.js';
import { AllowButton } from './allow-button.js';
import { DismissButton, ReadOnlyNote } from './dismissal.js';

/** Who asked for one host, and on which device. */
export function HostPage(): ReactNode {
  const [params] = useSearchParams();
  const target = params.get('target') ?? '';
  return ACTIVITY_TARGET.test(target) ? <People target={target} /> : <Navigate to="/activity" replace />;
}

function People({ target }: { target: string }): ReactNode {
  const [params] = useSearchParams();
  const filter = { ...activityQueryOf(params), dismissed: undefined };
  const query = { ...filter, target, cursor: useCursor(), limit: 50 };
  const list = useRead(activityRoutes.people, { query }, { keepPrevious: true, every: 30_000 });
  const leaving = useLeaving(target);
  const mayWrite = useMay()(activityRoutes.dismiss);
  const ifDismissed = useRead(activityRoutes.people, {
    query: { ...filter, target, dismissed: 'true', limit: 1 },
  }).data;
  const dismissed = Boolean(ifDismissed?.items.length);
  const wasAsked = Boolean(list.data?.items.length);
  return (
    <Page
      title={target}
      back={{ to: '/activity', label: 'Activity' }}
      lead="Who asked for this host, the latest first."
      badge={dismissed && <StateBadge state="dismissed" size="lg" />}
      actions={
        mayWrite &&
        wasAsked && (
          <>
            {ifDismissed && <DismissButton target={target} dismissed={dismissed} />}
            <AllowButton target={target} filter={filter} from={target} />
          </>
        )
      }
    >
      <ActivityFilters oneHost />
      <Section>
        <Loaded query={list} rows={8}>
          {({ items, next }) => (
            <>
              {items.length > 0 && <ReadOnlyNote />}
              <DataTable
                label="People"
                rows={items}
                keyOf={(_, index) => index}
                empty={
                  <Empty icon={SearchX} title="Nobody who matches asked for it">
                    Take a filter off, or choose a longer period, to see more.
                  </Empty>
                }
                columns={[
                  { title: 'Person', cell: (person) => <Person {...person} /> },
                  {
                    title: 'Device',
                    cell: ({ device }) => (
                      <>
                        <Anchor component={Link} to={`/devices/${device.id}`} state={leaving}>
                          {visible(device.hostname)}
                        </Anchor>
                        <Text size="xs" c="dimmed">
                          {visible(device.owner ?? '')}
                        </Text>
                      </>
                    ),
                  },
                  {
                    title: 'Policy now',
                    cell: ({ policy }) =>
                      policy ? (
                        <Anchor component={Link} to={policyPath(policy)} state={leaving}>
                          {visible(policy)}
                        </Anchor>
                      ) : (
                        'None'
                      ),
                  },
                  { title: 'Outcome', cell: ({ outcome }) => <StateBadge state={outcome} /> },
                  { title: 'Attempts', align: 'right', cell: (person) => count(person.count) },
                  { title: 'Last', cell: ({ lastAt }) => <Time at={lastAt} /> },
                ]}
              />
              <Pager next={list.isPlaceholderData ? null : next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}

function Person({ user, kind, extension }: ActivityPerson): ReactNode {
  return (
    <Box miw="6rem" style={{ overflowWrap: 'anywhere' }}>
      {visible(user)}
      <Text size="xs" c="dimmed">
        {extension ? `By the extension ${visible(extension)}` : kind === 'fetch' && 'By WebFetch'}
      </Text>
    </Box>
  );
}
