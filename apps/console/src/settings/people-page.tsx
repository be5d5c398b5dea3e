import { peopleRoutes, type Person, type Role } from '@lockstep/protocol';
import { Button, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { Users } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { useRead } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { useMay } from '../api/session.js';
import { RoleInput } from './token-fields.js';
import { SettingsPage } from './settings-page.js';

export function PeoplePage(): ReactNode {
  const may = useMay();
  const people = useRead(peopleRoutes.list, {});
  return (
    <SettingsPage>
      {may(peopleRoutes.grant) && (
        <Section
          title="Give a role"
          lead="A new name makes a new person. Use the name that your identity provider gives them."
        >
          <GrantForm />
        </Section>
      )}
      <Section title="People">
        <Loaded query={people}>
          {(rows) => (
            <DataTable
              label="People"
              rows={rows}
              keyOf={({ name }) => name}
              empty={<Empty icon={Users} title="Nobody has a role" />}
              columns={[
                { title: 'Name', cell: ({ name }) => name },
                {
                  title: 'State',
                  cell: ({ removedAt }) => <StateBadge state={removedAt ? 'removed' : 'active'} />,
                },
                { title: 'Roles given here', cell: ({ roles }) => roles.join(', ') || 'none' },
                { title: 'Roles from groups', cell: ({ groupRoles }) => groupRoles.join(', ') || 'none' },
                may(peopleRoutes.remove) && {
                  title: 'Actions',
                  untitled: true,
                  cell: (person) => !person.removedAt && <Actions person={person} />,
                },
              ]}
            />
          )}
        </Loaded>
      </Section>
    </SettingsPage>
  );
}

function GrantForm(): ReactNode {
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role>('auditor');
  const grant = useChange(peopleRoutes.grant, { done: 'The role is given.' });
  return (
    <Group
      component="form"
      align="flex-end"
      onSubmit={(event) => {
        event.preventDefault();
        grant.mutate({ params: { name, role } }, { onSuccess: () => setName('') });
      }}
    >
      <TextInput
        label="Name"
        value={name}
        onChange={(event) => setName(event.currentTarget.value)}
        required
        withAsterisk={false}
        flex="1 1 10rem"
      />
      <RoleInput role={role} onChange={setRole} />
      <Button type="submit" loading={grant.isPending}>
        Give the role
      </Button>
    </Group>
  );
}

function Actions({ person: { name, roles } }: { person: Person }): ReactNode {
  const [chosen, choose] = useState<string>();
  const role = roles.find((each) => each === chosen) ?? roles[0];
  const revoke = useChange(peopleRoutes.revoke, { done: 'The role is taken away.' });
  const remove = useChange(peopleRoutes.remove, { done: `${name} is removed.` });
  return (
    <Group gap="xs" justify="flex-end">
      {role && (
        <ConfirmButton
          label="Take a role"
          title={`Take a role from ${name}?`}
          size="compact-sm"
          danger
          onConfirm={() => revoke.mutateAsync({ params: { name, role } })}
        >
          <NativeSelect
            label="Role"
            data={roles}
            value={role}
            onChange={(event) => choose(event.currentTarget.value)}
          />
          <Text>The tokens that rest on it are revoked.</Text>
        </ConfirmButton>
      )}
      <ConfirmButton
        label="Remove"
        title={`Remove ${name}?`}
        size="compact-sm"
        danger
        onConfirm={() => remove.mutateAsync({ params: { name } })}
      >
        Their roles, tokens and sign-ins end at once. The audit trail keeps what they did.
      </ConfirmButton>
    </Group>
  );
}
