import { TARGET_TITLES } from '@lockstep/model';
import { unlistedText, type Concern, type Impact, type Plan } from '@lockstep/protocol';
import { Alert, Box, Code, Stack, Text } from '@mantine/core';
import { ArrowRightLeft, CircleHelp, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { ExtensionBadge, ExtensionName } from '../../extensions/extension-parts.js';
import { count } from '../../parts/text.js';
import { DataTable } from '../../parts/data-table.js';
import { AFFECTED, DeviceLinks } from './affected.js';
import { valueText } from './outcomes.js';
import { ReplayedTraffic } from './replayed-traffic.js';

const CONCERNS = {
  refuseToStart: 'would have a client that refuses to start',
  unavailable: 'would be without a working sandbox',
  exempt: 'would become exempt',
  shadowed: 'would be shadowed by another source of settings',
  broken: 'would have a broken lock',
  needNewerAgent: 'would need a newer agent',
} as const;

const OUTCOMES = {
  created: 'New',
  updated: 'Changed',
  inherited: 'Inherits the change',
  unchanged: 'Unchanged',
};

/** Whom a publish would affect. Each policy's `diff` is for `PolicyChanges`. */
export function PlanView({
  plan,
}: {
  plan: Pick<Plan, 'policies' | 'removed' | 'superseded' | 'impact'>;
}): ReactNode {
  const { policies, removed, superseded = [], impact } = plan;
  const rows = [
    ...policies.map((policy) => ({ ...policy, outcome: OUTCOMES[policy.outcome] })),
    ...removed.map(({ name }) => ({ name, outcome: 'Deleted', revision: null, devices: 0 })),
  ];
  return (
    <Stack gap="sm">
      <Text>
        {impact.devices === 0 ? (
          'No device is enrolled yet.'
        ) : (
          <>
            <b>{`${count(impact.reached)} of ${count(impact.devices, 'device')}`}</b> would get a new
            revision. This goes by each one’s last report.
          </>
        )}
        {superseded.map((id) => ` Devices that rollout ${id} has moved give up its revision.`)}
      </Text>
      <DataTable
        label="Policies in the plan"
        rows={rows}
        keyOf={({ name }) => name}
        columns={[
          { title: 'Policy', cell: ({ name }) => name },
          { title: 'Outcome', cell: ({ outcome }) => outcome },
          { title: 'Revision', align: 'right', cell: ({ revision }) => revision },
          { title: 'Devices', align: 'right', cell: ({ devices }) => count(devices) },
        ]}
      />
      {impact.moves.map(({ from, to, ...moved }) => (
        <Devices
          key={JSON.stringify([from, to])}
          {...moved}
          what={`would move from ${from ?? 'no policy'} to ${to ?? 'no policy, keeping what is installed'}`}
          color="gray"
          icon={<ArrowRightLeft size={18} />}
        />
      ))}
      {Object.entries(CONCERNS).map(([name, what]) => (
        <Devices
          key={name}
          {...(impact[name as keyof typeof CONCERNS] ?? { devices: 0, examples: [] })}
          what={what}
          color="orange"
          icon={<TriangleAlert size={18} />}
        />
      ))}
      <Devices
        {...impact.notKnown}
        what="cannot be fully foreseen"
        color="yellow"
        icon={<CircleHelp size={18} />}
      />
      <ReplayedTraffic traffic={impact.traffic} />
      <StoppedSettings stopped={impact.overrides} />
      <ChangedExtensions extensions={impact.extensions} />
    </Stack>
  );
}

type Example = Omit<Concern['examples'][number], 'reason'> & { reason?: string };

interface DevicesProps {
  devices: number;
  examples: Example[];
  what: string;
  color: string;
  icon: ReactNode;
}

function Devices({ devices, examples, what, color, icon }: DevicesProps): ReactNode {
  if (devices === 0) return null;
  const reasons = [...new Set(examples.map(({ reason }) => reason))];
  return (
    <Alert role="note" color={color} icon={icon} title={`${count(devices, 'device')} ${what}`} p="sm">
      {reasons.map((reason) => (
        <Text key={reason ?? ''} style={{ overflowWrap: 'anywhere' }}>
          <DeviceLinks examples={examples.filter((example) => example.reason === reason)} />
          {reason && `: ${reason}`}
        </Text>
      ))}
      {devices > examples.length && <Text>{`and ${count(devices - examples.length)} more`}</Text>}
    </Alert>
  );
}

/** The extensions that a planned or monitored revision would newly confine or block. */
export function ChangedExtensions({ extensions }: { extensions: Impact['extensions'] }): ReactNode {
  const { total, people, devices, commonest, unlisted } = extensions;
  if (total === 0 && unlisted === 0) return null;
  return (
    <Box>
      {total > 0 && (
        <Text fw={600}>
          {`${count(total, 'extension')} would be newly confined or blocked, for ${count(people, 'person', 'people')} on ${count(devices, 'device')}`}
        </Text>
      )}
      <DataTable
        label="Extensions that would be confined or blocked"
        rows={commonest}
        keyOf={(_, index) => index}
        columns={[
          { title: 'Extension', cell: (row) => <ExtensionName {...row} /> },
          { title: 'Would be', cell: ({ to }) => <ExtensionBadge state={to} /> },
          ...AFFECTED,
        ]}
      />
      {total > commonest.length && <Text c="dimmed">{`and ${count(total - commonest.length)} more`}</Text>}
      {unlisted > 0 && <Text c="dimmed">{unlistedText(extensions)}</Text>}
    </Box>
  );
}

/** People's own settings that work today and would stop, as a plan or a monitored revision lists them. */
export function StoppedSettings({ stopped }: { stopped: Impact['overrides'] }): ReactNode {
  const { total, people, devices, commonest } = stopped;
  if (total === 0) return null;
  return (
    <Box>
      <Text fw={600}>
        {`${count(total, 'local setting')} would stop working, for ${count(people, 'person', 'people')} on ${count(devices, 'device')}`}
      </Text>
      <DataTable
        label="Local settings that would stop working"
        rows={commonest}
        keyOf={(_, index) => index}
        columns={[
          {
            title: 'Setting',
            cell: ({ key, value, target }) => (
              <Box style={{ overflowWrap: 'anywhere' }}>
                <Code>{valueText(value)}</Code>
                <Text c="dimmed" size="xs">
                  {target ? `${TARGET_TITLES[target]}: ${key}` : key}
                </Text>
              </Box>
            ),
          },
          ...AFFECTED,
        ]}
      />
      {total > commonest.length && <Text c="dimmed">{`and ${count(total - commonest.length)} more`}</Text>}
    </Box>
  );
}
