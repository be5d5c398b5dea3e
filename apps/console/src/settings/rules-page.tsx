import { activityRoutes, settingRoutes, type ServerSetting } from '@lockstep/protocol';
import { Anchor, Code, List, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useChange } from '../api/use-change.js';
import { useRead, useRule } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { DataTable } from '../parts/data-table.js';
import { Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { count } from '../parts/text.js';
import { useMay } from '../api/session.js';
import { ClaimToken } from './claim-token.js';
import { SettingsPage } from './settings-page.js';

export function RulesPage(): ReactNode {
  const may = useMay();
  const settings = useRead(settingRoutes.list, {});
  const twoPeople = useRule('twoPersonRule');
  return (
    <SettingsPage>
      <ClaimToken />
      <Section title="Rules" lead="They hold for everyone: here, on the command line and through the API.">
        <Loaded query={settings}>
          {(rows) => (
            <DataTable
              label="Rules"
              rows={rows}
              keyOf={({ name }) => name}
              columns={[
                { title: 'Name', cell: ({ name }) => <Code style={{ whiteSpace: 'nowrap' }}>{name}</Code> },
                { title: 'What it means', cell: ({ description }) => description },
                { title: 'Value', cell: ({ value }) => <Value value={value} /> },
                may(settingRoutes.set) && {
                  title: 'Actions',
                  untitled: true,
                  align: 'right',
                  cell: (setting) => typeof setting.value === 'boolean' && <Switch setting={setting} />,
                },
              ]}
            />
          )}
        </Loaded>
      </Section>
      {twoPeople === false && may(settingRoutes.set) && <SecondPersonSteps />}
      <ActivityRetention />
    </SettingsPage>
  );
}

function ActivityRetention(): ReactNode {
  const list = useRead(activityRoutes.list, { query: { limit: 1 } });
  return (
    <Section title="Retention of activity">
      <Loaded query={list} rows={1}>
        {({ retentionDays }) => (
          <Text>
            Blocked hosts and client sessions are kept for <b>{count(retentionDays, 'day')}</b>. To change
            that, set <Code>LOCKSTEP_ACTIVITY_RETENTION_DAYS</Code> and restart the server.
          </Text>
        )}
      </Loaded>
    </Section>
  );
}

function SecondPersonSteps(): ReactNode {
  return (
    <Section
      title="Before you turn the two-person rule on"
      lead="Someone else must be able to approve your changes. An approver who has signed in through the identity provider already can. Otherwise:"
    >
      <List type="ordered" size="sm" spacing={4}>
        <List.Item>
          Make them a token with the role approver under{' '}
          <Anchor component={Link} to="/settings/tokens" underline="always">
            API tokens
          </Anchor>
          .
        </List.Item>
        <List.Item>
          They sign in with it, open Approvals and press “Claim my token”, since you have seen it.
        </List.Item>
      </List>
    </Section>
  );
}

function Value({ value }: Pick<ServerSetting, 'value'>): ReactNode {
  if (typeof value !== 'boolean') return JSON.stringify(value);
  return value ? <StateBadge state="active" label="On" /> : <StateBadge state="off" />;
}

function Switch({ setting: { name, value, description } }: { setting: ServerSetting }): ReactNode {
  const label = value ? 'Turn off' : 'Turn on';
  const set = useChange(settingRoutes.set, { done: 'The rule is changed.' });
  return (
    <ConfirmButton
      label={label}
      title={`${label} ${name}?`}
      size="compact-sm"
      onConfirm={() => set.mutateAsync({ params: { name }, body: { value: !value } })}
    >
      {`${value ? 'This will no longer hold' : 'From now on'}: ${description}.`}
    </ConfirmButton>
  );
}
