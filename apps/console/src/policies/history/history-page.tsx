import type { RevisionSummary } from '@lockstep/protocol';
import { Anchor, Button, Group, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { Link } from 'react-router';
import { DataTable } from '../../parts/data-table.js';
import { Section } from '../../parts/section.js';
import { Time } from '../../parts/time.js';
import { comparePath, revisionPath } from '../../parts/address.js';
import { CommitNote } from '../commit-note.js';
import { PolicyFrame, type PolicyRecord } from '../policy-frame.js';
import { earlierThan, isOnOffer, RevisionState } from '../revision-state.js';
import { RollbackButton } from '../publishing/rollback-button.js';

const PAGE = 25;

export function HistoryPage(): ReactNode {
  return <PolicyFrame>{(policy) => <History {...policy} />}</PolicyFrame>;
}

function History({ name, entry, history }: PolicyRecord): ReactNode {
  const [shown, setShown] = useState(PAGE);
  return (
    <Section>
      <DataTable
        label="Revisions"
        rows={history.toReversed().slice(0, shown)}
        first={shown}
        keyOf={({ revision }) => revision}
        columns={[
          {
            title: 'Revision',
            cell: ({ revision, digest }) => (
              <>
                <Anchor component={Link} to={revisionPath(name, revision)} fw={600} textWrap="nowrap">
                  Revision {revision}
                </Anchor>
                <Text size="xs" c="dimmed" ff="monospace" title={digest}>
                  {digest.slice(0, 12)}
                </Text>
              </>
            ),
          },
          { title: 'State', cell: (summary) => <RevisionState of={summary} entry={entry} /> },
          { title: 'How', cell: (summary) => <Cause {...summary} /> },
          {
            title: 'When',
            cell: ({ createdAt, author }) => (
              <>
                <Time at={createdAt} />
                <Text size="xs" c="dimmed">
                  by {author}
                </Text>
              </>
            ),
          },
          {
            title: 'Actions',
            untitled: true,
            cell: (summary) => {
              const { revision } = summary;
              const before = earlierThan(revision, history);
              return (
                <Group gap="xs" justify="flex-end" wrap="nowrap">
                  {before && (
                    <Button
                      component={Link}
                      to={comparePath(name, before, revision)}
                      variant="default"
                      size="compact-sm"
                      aria-label={`Changes in revision ${revision}`}
                    >
                      Changes
                    </Button>
                  )}
                  {!isOnOffer(revision, entry) && (
                    <RollbackButton name={name} to={summary} size="compact-sm" />
                  )}
                </Group>
              );
            },
          },
        ]}
      />
      {history.length > shown && (
        <Button variant="default" size="xs" w="fit-content" onClick={() => setShown(shown + PAGE)}>
          Show older revisions
        </Button>
      )}
    </Section>
  );
}

function Cause({ cause, restored, rollout, commit, proofs = [] }: RevisionSummary): ReactNode {
  const words = {
    publish: 'Published',
    parent: 'Signed again as an ancestor changed',
    rollback: `Rollback to revision ${restored}`,
    monitor: 'Published to be monitored',
  };
  return (
    <>
      {words[cause]}
      {rollout && (
        <>
          , in{' '}
          <Anchor component={Link} to={`/rollouts/${rollout.id}`} underline="always">
            rollout {rollout.id}
          </Anchor>
        </>
      )}
      <CommitNote commit={commit} />
      {proofs.map(({ runtime, version, platform }, index) => (
        <Text key={index} size="xs" c="dimmed">
          Proved with {runtime} {version} on {platform}
        </Text>
      ))}
    </>
  );
}
