import { LOCK_NAMES, type LockName } from '@lockstep/model';
import { policyRoutes, type Outline, type PolicyStatus } from '@lockstep/protocol';
import { Anchor, Button, Group, Stack, Text } from '@mantine/core';
import { Plus, FileLock2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useMay } from '../api/session.js';
import { devicesPath, policyPath } from '../parts/address.js';
import { DataTable } from '../parts/data-table.js';
import { Labels } from '../parts/facts.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { LOCK_LABELS } from '../parts/states.js';
import { count } from '../parts/text.js';
import { stageOf } from '../rollouts/rollout-parts.js';
import { inOrder, usePolicyStatuses } from './policy-list.js';

export function PoliciesPage(): ReactNode {
  const mayWrite = useMay()(policyRoutes.publish);
  return (
    <Page
      title="Policies"
      lead="A device gets the first policy in this order that is in force and matches its labels."
      actions={
        mayWrite && (
          <Button component={Link} to="/policies/_new" leftSection={<Plus size={16} />}>
            New policy
          </Button>
        )
      }
    >
      <Section>
        <Loaded query={usePolicyStatuses()}>
          {(entries) =>
            entries.length > 0 ? <PolicyTable entries={entries} /> : <NoPolicies mayWrite={mayWrite} />
          }
        </Loaded>
      </Section>
    </Page>
  );
}

function NoPolicies({ mayWrite }: { mayWrite: boolean }): ReactNode {
  return (
    <Empty
      icon={FileLock2}
      title="No policies"
      action={
        mayWrite && (
          <Button component={Link} to="/policies/_new?mode=monitor" variant="default">
            Start with a monitored policy
          </Button>
        )
      }
    >
      {mayWrite
        ? "Monitor the first one: it installs nothing, and shows which of people's settings it would stop."
        : 'An administrator or an author writes the first one.'}
    </Empty>
  );
}

function locksOf(asks: LockName[]): string {
  const [missing, ...more] = LOCK_NAMES.filter((lock) => !asks.includes(lock));
  if (!missing) return 'All four';
  if (more.length === 0) return `All but ${LOCK_LABELS[missing].toLowerCase()}`;
  return asks.map((lock) => LOCK_LABELS[lock]).join(', ') || 'None';
}

function PolicyTable({ entries }: { entries: PolicyStatus[] }): ReactNode {
  return (
    <DataTable
      label="Policies"
      rows={inOrder(entries)}
      keyOf={({ name }) => name}
      columns={[
        {
          title: 'Policy',
          cell: ({ name, lead }) => (
            <>
              <Anchor component={Link} to={policyPath(name)} fw={600}>
                {name}
              </Anchor>
              {lead.extends && (
                <Text size="xs" c="dimmed" textWrap="nowrap">
                  extends {lead.extends}
                </Text>
              )}
            </>
          ),
        },
        { title: 'Priority', align: 'right', cell: ({ lead }) => lead.priority },
        { title: 'Selects', cell: ({ lead }) => <Labels labels={lead.match} none="Every device" /> },
        { title: 'Mode', width: 215, cell: (entry) => <Modes entry={entry} /> },
        { title: 'Locks asked for', cell: ({ lead }) => locksOf(lead.asks) },
        {
          title: 'Devices',
          align: 'right',
          cell: ({ name, devices }) => (
            <>
              <Text textWrap="nowrap">{count(devices.assigned)} assigned</Text>
              <Anchor component={Link} to={devicesPath(name)} size="xs" display="block" textWrap="nowrap">
                {count(devices.reporting)} reporting it
              </Anchor>
            </>
          ),
        },
      ]}
    />
  );
}

/** Each revision of a policy that is on offer, and how. */
export function Modes({
  entry: { current, staged, monitored, deletionMonitoredSince, rollout },
}: {
  entry: PolicyStatus;
}): ReactNode {
  return (
    <Stack gap={4}>
      {current && <Mode state="in-force" of={current} />}
      {staged && rollout && (
        <Mode
          state={rollout.state}
          label={rollout.state === 'running' ? 'Rolling out' : undefined}
          of={staged}
        >
          <Anchor component={Link} to={`/rollouts/${rollout.id}`}>
            {stageOf(rollout)}
          </Anchor>
        </Mode>
      )}
      {monitored && <Mode state="monitored" of={monitored} />}
      {deletionMonitoredSince && <StateBadge state="monitored" label="Deletion monitored" />}
    </Stack>
  );
}

function Mode(props: { state: string; label?: string; of: Outline; children?: ReactNode }): ReactNode {
  return (
    <Group style={{ gap: '2px 8px' }}>
      <StateBadge state={props.state} label={props.label} />
      <Text textWrap="nowrap">revision {props.of.revision}</Text>
      {props.of.learn && <StateBadge state="learning" />}
      {props.children}
    </Group>
  );
}
