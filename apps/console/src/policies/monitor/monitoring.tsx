import { monitorRoutes, type PolicyStatus, type Outline } from '@lockstep/protocol';
import { Anchor, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useChange } from '../../api/use-change.js';
import { ConfirmButton } from '../../parts/confirm-button.js';
import { Loaded } from '../../parts/loaded.js';
import { Section } from '../../parts/section.js';
import { Time } from '../../parts/time.js';
import { useMay } from '../../api/session.js';
import { ChangedExtensions, StoppedSettings } from '../changes/plan-view.js';
import { ReplayedTraffic } from '../changes/replayed-traffic.js';
import { comparePath } from '../../parts/address.js';
import { PutInForceButton } from '../publishing/put-in-force-button.js';
import { coverageOf, useMonitorResult, useMonitorTraffic } from './monitor-summary.js';

interface MonitoringProps {
  monitored: Outline;
  entry: PolicyStatus;
  statuses: PolicyStatus[];
}

/** What a monitored revision would stop, and the step to put it in force. */
export function Monitoring({ monitored, entry, statuses }: MonitoringProps): ReactNode {
  const { name, revision, publishedAt } = monitored;
  const { current, staged, rollout } = entry;
  const carrier = staged?.digest === monitored.digest ? rollout : null;
  const end = useChange(monitorRoutes.end, { done: 'Monitoring has stopped.' });
  const together = statuses.flatMap((each) =>
    each.monitored?.publishedAt === publishedAt ? [each.monitored] : [],
  );
  const leaving = statuses.flatMap((each) =>
    each.deletionMonitoredSince === publishedAt ? [each.name] : [],
  );
  return (
    <Section
      title={`Revision ${revision} is being monitored`}
      lead={
        <>
          Started <Time at={publishedAt} />.{' '}
          {carrier
            ? `Rollout ${carrier.id} is installing the same content, as revision ${staged?.revision}. Only the devices that it has not moved still compare with it.`
            : 'It is installed nowhere.'}{' '}
          {current && (
            <Anchor component={Link} to={comparePath(name, current.revision, revision)} underline="always">
              See what it changes
            </Anchor>
          )}
        </>
      }
      actions={
        useMay()(monitorRoutes.end) && (
          <>
            <ConfirmButton
              key={revision}
              label="Stop monitoring"
              title={`Stop monitoring revision ${revision} of ${name}?`}
              onConfirm={() => end.mutateAsync({ params: { name }, query: { revision } })}
            >
              Devices stop comparing with it, and with any descendant that was published with it. The revision
              stays in the history.
            </ConfirmButton>
            {!carrier && <PutInForceButton revisions={together} />}
          </>
        )
      }
    >
      {leaving.length > 0 && (
        <Text>
          {`The deletion of ${new Intl.ListFormat('en-GB').format(leaving)} is monitored with it. Putting it in force here deletes nothing.`}
        </Text>
      )}
      <Results name={name} />
    </Section>
  );
}

/** What would stop on a policy's devices if it were deleted. Nothing, unless that is being monitored. */
export function MonitoredDeletion({ entry }: { entry: PolicyStatus }): ReactNode {
  const { name, current, deletionMonitoredSince } = entry;
  const end = useChange(monitorRoutes.end, { done: 'Monitoring has stopped.' });
  const may = useMay();
  if (!current || !deletionMonitoredSince) return null;
  return (
    <Section
      title="Its deletion is being monitored"
      lead={
        <>
          Started <Time at={deletionMonitoredSince} />. It stays in force, and its devices compare with the
          policy that they would get. Those with none would keep it.
        </>
      }
      actions={
        may(monitorRoutes.end) && (
          <ConfirmButton
            label="Stop monitoring"
            title={`Stop monitoring the deletion of ${name}?`}
            onConfirm={() => end.mutateAsync({ params: { name }, query: { revision: current.revision } })}
          >
            Its devices stop comparing. Nothing in force changes.
          </ConfirmButton>
        )
      }
    >
      <Results name={name} />
    </Section>
  );
}

function Results({ name }: { name: string }): ReactNode {
  return (
    <>
      <Loaded query={useMonitorResult(name)} rows={2}>
        {(result) => (
          <>
            <Text role="status">{coverageOf(result)}</Text>
            <StoppedSettings stopped={result.stopped} />
            <ChangedExtensions extensions={result.extensions} />
          </>
        )}
      </Loaded>
      <Loaded query={useMonitorTraffic(name)} rows={1}>
        {(traffic) => <ReplayedTraffic traffic={traffic} />}
      </Loaded>
      <Text c="dimmed" size="xs">
        A listed setting may be unused. Monitoring records no traffic itself: only an installed policy does.
      </Text>
    </>
  );
}
