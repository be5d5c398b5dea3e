import { ApiError, draftRoutes, policyRoutes, type PolicyStatus } from '@lockstep/protocol';
import { hardenedSettings } from '@lockstep/settings';
import { Alert, Anchor, Code, Group, SimpleGrid, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link, Navigate, useParams, useSearchParams } from 'react-router';
import { useRead } from '../../api/use-read.js';
import { policyPath } from '../../parts/address.js';
import { CopyButton } from '../../parts/copy.js';
import { Loaded } from '../../parts/loaded.js';
import { Section } from '../../parts/section.js';
import { lookOf } from '../../parts/states.js';
import { Time } from '../../parts/time.js';
import { stageOf } from '../../rollouts/rollout-parts.js';
import { HardeningList } from '../changes/hardening-list.js';
import { WouldAllow } from '../changes/would-allow.js';
import { CommitNote } from '../commit-note.js';
import { LearningButton, LearningNotice } from '../learning.js';
import { MonitoredDeletion, Monitoring } from '../monitor/monitoring.js';
import { PolicyFrame, type PolicyRecord } from '../policy-frame.js';
import { leadOf } from '../policy-list.js';
import { RollbackButton } from '../publishing/rollback-button.js';
import { isOnOffer, RevisionState } from '../revision-state.js';
import { Audience } from './audience.js';
import { ExtensionRules } from './extension-rules.js';
import { Entries, Locks } from './locks.js';

export function PolicyPage(): ReactNode {
  const [params] = useSearchParams();
  const asked = params.get('revision');
  const { name = '' } = useParams();
  // People link to the editor as /policies/new. That works for as long as no policy has the name.
  const probe = useRead(policyRoutes.history, { params: { name } }, { enabled: name === 'new' });
  const isUnused =
    probe.isFetchedAfterMount && probe.error instanceof ApiError && probe.error.code === 'not-found';
  if (name === 'new' && isUnused) return <Navigate to={`/policies/_new?${params}`} replace />;
  if (name === 'new' && !probe.isFetchedAfterMount) return null;
  return (
    <PolicyFrame>
      {(policy) => {
        const { entry, history, statuses } = policy;
        const lead = (entry && leadOf(entry)) ?? history.at(-1);
        const revision = Number(asked ?? lead?.revision);
        const monitored = entry?.monitored;
        return (
          <>
            {entry?.current?.learn && <LearningNotice name={name} />}
            {entry && <OpenRollout entry={entry} />}
            {monitored && (!asked || revision === monitored.revision) && (
              <Monitoring monitored={monitored} entry={entry} statuses={statuses} />
            )}
            {entry && <MonitoredDeletion entry={entry} />}
            <Revision policy={policy} revision={revision} isLead={revision === lead?.revision} />
          </>
        );
      }}
    </PolicyFrame>
  );
}

function OpenRollout({ entry: { staged, rollout } }: { entry: PolicyStatus }): ReactNode {
  if (!staged || !rollout) return null;
  const { color, icon: Icon } = lookOf(rollout.state);
  return (
    <Alert
      role="note"
      color={color}
      icon={<Icon size={18} />}
      title={`The rollout of revision ${staged.revision} is ${rollout.state}`}
    >
      {stageOf(rollout)}. {rollout.reason}{' '}
      <Anchor component={Link} to={`/rollouts/${rollout.id}`} underline="always" c="inherit">
        Open rollout {rollout.id}
      </Anchor>
    </Alert>
  );
}

function Revision({
  policy,
  revision,
  isLead,
}: {
  policy: PolicyRecord;
  revision: number;
  isLead: boolean;
}): ReactNode {
  const { name, entry, history } = policy;
  const inForce = entry?.current?.revision === revision;
  const request = { params: { name }, query: { revision } };
  const stored = useRead(policyRoutes.show, request);
  // A publish that changes only comments makes no revision, so the newest text is asked for without one.
  const newest = useRead(policyRoutes.show, { params: { name }, query: {} }, { enabled: inForce }).data;
  const hardening = useRead(draftRoutes.hardening, request);
  const summary = history.find((each) => each.revision === revision);
  return (
    <Loaded query={stored}>
      {({ content, source, author, createdAt, commit }) => (
        <>
          <Group justify="space-between">
            <Group gap="xs">
              <Text fw={650} size="md">
                Revision {revision}
              </Text>
              {summary && <RevisionState of={summary} entry={entry} />}
              <Text c="dimmed">
                by {author}, <Time at={createdAt} />
              </Text>
              <CommitNote commit={commit} />
            </Group>
            <Group>
              {!isLead && (
                <Anchor component={Link} to={policyPath(name)}>
                  Back to the policy as it stands
                </Anchor>
              )}
              {summary && !isOnOffer(revision, entry) && <RollbackButton name={name} to={summary} />}
            </Group>
          </Group>
          <SimpleGrid cols={2}>
            <Section title="Who gets it">
              <Audience policy={policy} content={content} inForce={inForce} />
            </Section>
            <Section title="Would this be allowed?">
              <WouldAllow policy={{ name, revision }} />
            </Section>
          </SimpleGrid>
          <Section
            title="The four locks"
            lead="What it asks for, with all that it inherits. Each device reports whether they hold."
            actions={inForce && <LearningButton name={name} learn={!content.learn} size="xs" />}
          >
            <Locks settings={hardenedSettings(content)} learn={content.learn} />
            <Entries title="Local ports that commands may reach" value={content.localPorts} />
            <Entries title="Hosts where git may use the stored login" value={content.gitLogins} />
          </Section>
          <ExtensionRules rules={content.extensions} />
          <Section title="What hardening adds">
            <Loaded query={hardening}>{(explained) => <HardeningList hardening={explained} />}</Loaded>
          </Section>
          <Source {...(newest?.revision === revision ? newest.source : source)} />
        </>
      )}
    </Loaded>
  );
}

/** A policy's file as it was published. Its lines are not wrapped, since indentation has meaning. */
export function Source({ file, text }: { file: string; text: string }): ReactNode {
  return (
    <Section title="Source" lead={file} actions={<CopyButton text={text} label="source" />}>
      <Code block role="group" aria-label={file} tabIndex={0} mah={560}>
        {text}
      </Code>
    </Section>
  );
}
