import { findingRoutes, type CommonFinding, type FindingFilter } from '@lockstep/protocol';
import { LOCK_NAMES } from '@lockstep/model';
import { Anchor, Group, NativeSelect, Text } from '@mantine/core';
import { SearchCheck, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { createSearchParams, Link } from 'react-router';
import { useRead } from '../api/use-read.js';
import { Chips, LabelFilter, PolicyFilter } from '../parts/filters.js';
import { count } from '../parts/text.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Pager, useCursor } from '../parts/pager.js';
import { Section } from '../parts/section.js';
import { LOCK_LABELS } from '../parts/states.js';
import { useUrlState } from '../parts/address.js';
import { EffectBadge, FindingEntry } from './finding-parts.js';

const EFFECTS = [
  { value: '', label: 'Any effect' },
  { value: 'widens', label: 'Takes effect' },
  { value: 'blocked', label: 'Blocked by the policy' },
  { value: 'ignored', label: 'Ignored by the client' },
];
const LOCKS = [
  { value: '', label: 'Any lock' },
  ...LOCK_NAMES.map((value) => ({ value, label: LOCK_LABELS[value] })),
];

export function FindingsPage(): ReactNode {
  const [params, set] = useUrlState();
  const [effect, lock, policy] = ['effect', 'lock', 'policy'].map((name) => params.get(name) || undefined);
  const label = params.getAll('label');
  // The server checks them, and names the one that is wrong.
  const filter = { effect, lock, policy, label } as FindingFilter;
  const query = { ...filter, cursor: useCursor(), limit: 50 };
  const list = useRead(findingRoutes.commonest, { query }, { keepPrevious: true });
  const devicesWith = ({ id }: CommonFinding): string =>
    `/devices?${createSearchParams({ finding: id, label, policy: policy ?? [] }).toString()}`;
  const empty =
    effect || lock || policy || label.length > 0 ? (
      <Empty icon={SearchX} title="No finding matches">
        Take a filter off to see more.
      </Empty>
    ) : (
      <Empty icon={SearchCheck} title="No device has reported a finding">
        Each agent scans its users' and projects' settings, and reports the entries that bear on the sandbox.
      </Empty>
    );
  return (
    <Page
      title="Findings"
      lead="What people have set locally, commonest first. A common one may belong in the policy."
    >
      <Group gap="xs" align="flex-start" role="search" aria-label="Findings">
        <NativeSelect
          aria-label="Effect"
          data={EFFECTS}
          value={effect ?? ''}
          onChange={(event) => set({ effect: event.currentTarget.value })}
        />
        <NativeSelect
          aria-label="Lock"
          data={LOCKS}
          value={lock ?? ''}
          onChange={(event) => set({ lock: event.currentTarget.value })}
        />
        <PolicyFilter />
        <LabelFilter />
        <Group gap={6} mih={36}>
          <Chips name="label" labelOf={(each) => each} />
        </Group>
      </Group>
      <Section>
        <Loaded query={list} rows={8}>
          {({ items, next }) => (
            <>
              <DataTable
                label="Findings"
                rows={items}
                keyOf={({ id }) => id}
                empty={empty}
                columns={[
                  { title: 'Finding', cell: (finding) => <FindingCell finding={finding} /> },
                  { title: 'Effect', width: 170, cell: (finding) => <Effect finding={finding} /> },
                  {
                    title: 'People',
                    width: 70,
                    align: 'right',
                    cell: ({ people }) => (people > 0 ? count(people) : '–'),
                  },
                  {
                    title: 'Devices',
                    width: 105,
                    align: 'right',
                    cell: (finding) => (
                      <Anchor component={Link} to={devicesWith(finding)}>
                        {count(finding.devices, 'device')}
                      </Anchor>
                    ),
                  },
                ]}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}

function FindingCell({ finding }: { finding: CommonFinding }): ReactNode {
  return (
    <>
      <FindingEntry finding={finding} />
      {/* Why one is blocked names a file of one device, and the Effect column says enough. */}
      {(finding.effect !== 'blocked' || finding.key === '') && (
        <Text size="xs" c="dimmed" mt={4}>
          {finding.key === '' && 'For example: '}
          {finding.message}
        </Text>
      )}
    </>
  );
}

function Effect({ finding: { effect, locks } }: { finding: CommonFinding }): ReactNode {
  const names = locks.map((name) => LOCK_LABELS[name].toLowerCase()).join(', ');
  return (
    <>
      <EffectBadge effect={effect} locks={locks} />
      <Text size="xs" c="dimmed">
        {effect === 'blocked' && names && `by the ${names} lock${locks.length > 1 ? 's' : ''}`}
        {effect === 'widens' && locks.length !== 1 && (names || 'breaks no lock')}
      </Text>
    </>
  );
}
