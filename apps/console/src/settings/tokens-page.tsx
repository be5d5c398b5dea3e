import { tokenRoutes, type Token } from '@lockstep/protocol';
import { Code } from '@mantine/core';
import { KeyRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { useRead } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';
import { useMay } from '../api/session.js';
import { SettingsPage } from './settings-page.js';
import { TokenForm } from './token-form.js';

const KINDS: Record<string, string> = {
  api: 'API token',
  'first-admin': 'First token',
  browser: 'Browser',
  login: 'Command line',
};

export function TokensPage(): ReactNode {
  const may = useMay();
  const tokens = useRead(tokenRoutes.list, {});
  const lead = (
    <>
      Whoever makes a token has seen it, so it is no second person to them until its owner runs{' '}
      <Code>lockstep token claim</Code>.
    </>
  );
  return (
    <SettingsPage>
      {may(tokenRoutes.create) && (
        <Section title="Make an API token" lead={lead}>
          <TokenForm />
        </Section>
      )}
      <Section title="Tokens and sign-ins">
        <Loaded query={tokens}>
          {(rows) => (
            <DataTable
              label="Tokens and sign-ins"
              rows={rows.toReversed()}
              keyOf={({ id }) => id}
              empty={<Empty icon={KeyRound} title="No tokens" />}
              columns={[
                { title: 'Person', cell: ({ name }) => name },
                { title: 'Kind', cell: ({ kind }) => KINDS[kind] ?? kind },
                { title: 'Role', cell: ({ role }) => role ?? 'as signed in' },
                { title: 'State', cell: ({ state }) => <StateBadge state={state} /> },
                { title: 'Also seen by', cell: ({ seenBy }) => seenBy.join(', ') || 'nobody' },
                { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
                may(tokenRoutes.revoke) && {
                  title: 'Actions',
                  untitled: true,
                  align: 'right',
                  cell: (token) => token.state === 'active' && <Revoke token={token} />,
                },
              ]}
            />
          )}
        </Loaded>
      </Section>
    </SettingsPage>
  );
}

function Revoke({ token: { id, name, role } }: { token: Token }): ReactNode {
  const revoke = useChange(tokenRoutes.revoke, { done: 'Revoked.' });
  return (
    <ConfirmButton
      label="Revoke"
      title={`Revoke this ${role ? 'token' : 'sign-in'} of ${name}?`}
      size="compact-sm"
      danger
      onConfirm={() => revoke.mutateAsync({ params: { id } })}
    >
      {role
        ? 'It stops working at once, and so does every browser that signed in with it.'
        : 'It ends at once. They can sign in again.'}
    </ConfirmButton>
  );
}
