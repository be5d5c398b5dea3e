import { tokenRoutes, type Role } from '@lockstep/protocol';
import { Button, Group, Stack, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { Failure } from '../parts/loaded.js';
import { DAY_SECONDS, LifetimeInput, RoleInput, ShownOnce } from './token-fields.js';

export function TokenForm(): ReactNode {
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role>('auditor');
  const [lifetimeSeconds, setLifetime] = useState(90 * DAY_SECONDS);
  const create = useChange(tokenRoutes.create, { ownError: true });
  const token = create.data?.shipped ? create.data.result.token : create.data?.token;
  return (
    <Stack gap="sm">
      <Group
        component="form"
        align="flex-end"
        onSubmit={(event) => {
          event.preventDefault();
          create.mutate({ body: { name, role, lifetimeSeconds } });
        }}
      >
        <TextInput
          label="Person or program"
          value={name}
          onChange={(event) => setName(event.currentTarget.value)}
          required
          withAsterisk={false}
          flex="1 1 10rem"
        />
        <RoleInput role={role} onChange={setRole} />
        <LifetimeInput seconds={lifetimeSeconds} onChange={setLifetime} />
        <Button type="submit" loading={create.isPending}>
          Make a token
        </Button>
      </Group>
      {create.error && <Failure error={create.error} title="No token was made" />}
      {token && (
        <ShownOnce
          title={`The token of ${create.variables?.body.name}`}
          label="token"
          text={token}
          shipped={Boolean(create.data?.shipped)}
        />
      )}
    </Stack>
  );
}
