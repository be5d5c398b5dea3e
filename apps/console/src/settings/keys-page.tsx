import { keyRoutes, type KeyListing } from '@lockstep/protocol';
import { Code, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { useRead } from '../api/use-read.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { count } from '../parts/text.js';
import { DataTable } from '../parts/data-table.js';
import { Facts } from '../parts/facts.js';
import { Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';
import { useMay } from '../api/session.js';
import { SettingsPage } from './settings-page.js';

export function KeysPage(): ReactNode {
  const keys = useRead(keyRoutes.list, {});
  return (
    <SettingsPage>
      <Loaded query={keys}>{(listing) => <Keys listing={listing} />}</Loaded>
    </SettingsPage>
  );
}

function Keys({ listing: { root, keys, issuedAt } }: { listing: KeyListing }): ReactNode {
  const mayRotate = useMay()(keyRoutes.rotate) && root.onServer;
  const rotate = useChange(keyRoutes.rotate, { done: 'A new key signs from now on.' });
  const rotation = (
    <ConfirmButton
      label="Rotate"
      title="Rotate the signing key?"
      onConfirm={() => rotate.mutateAsync({ body: {} })}
    >
      A new key signs from now on. What the old one signed stays valid, and devices learn of the new key at
      their next poll.
    </ConfirmButton>
  );
  const revocation = (id: string): ReactNode => (
    <ConfirmButton
      label="Revoke"
      title="Revoke this key?"
      size="compact-sm"
      danger
      onConfirm={() => rotate.mutateAsync({ body: { revoke: [id] } })}
    >
      Do this if the key may have leaked. Devices refuse what it signs from now on, and each gets a new lease
      from a new key. Their policies stay installed.
    </ConfirmButton>
  );
  return (
    <>
      <Section
        title="Root key"
        lead="Each device pins it at enrolment. It signs only the list of signing keys."
      >
        <Facts
          facts={{
            Thumbprint: <Code>{root.id}</Code>,
            'Private half': root.onServer ? 'On the server, encrypted' : 'Kept away from the server',
            Replaced: root.rotations ? count(root.rotations, 'time') : 'never',
            'Last signed': <Time at={issuedAt} />,
          }}
        />
        <Text c="dimmed">
          {root.onServer ? 'To replace it or take it offline' : 'To rotate keys with it'}, see{' '}
          <Code>lockstep keys --help</Code>.
        </Text>
      </Section>
      <Section
        title="Signing keys"
        lead="The active key signs revisions and leases."
        actions={mayRotate && rotation}
      >
        <DataTable
          label="Signing keys"
          rows={keys.toReversed()}
          keyOf={({ id }) => id}
          columns={[
            { title: 'Thumbprint', cell: ({ id }) => <Code>{id}</Code> },
            { title: 'State', cell: ({ state }) => <StateBadge state={state} /> },
            { title: 'Retired', cell: ({ retiredAt }) => retiredAt && <Time at={retiredAt} /> },
            { title: 'Revoked', cell: ({ revokedAt }) => revokedAt && <Time at={revokedAt} /> },
            mayRotate && {
              title: 'Actions',
              untitled: true,
              align: 'right',
              cell: ({ id, state }) => state !== 'revoked' && revocation(id),
            },
          ]}
        />
      </Section>
    </>
  );
}
