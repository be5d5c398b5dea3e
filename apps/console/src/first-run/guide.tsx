// The four steps as an administrator sees them, and what everyone else is told meanwhile.
import type { Device, PolicyStatus } from '@lockstep/protocol';
import { Anchor, Button, Code, Group, Loader, Stack, Text } from '@mantine/core';
import { Sprout } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'react-router';
import { policyPath } from '../parts/address.js';
import { Empty, Failure } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { count, visible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { learnedPath, LEARNING, LearningButton } from '../policies/learning.js';
import { MonitorSummary } from '../policies/monitor/monitor-summary.js';
import { leadOf } from '../policies/policy-list.js';
import { byMode, useReview } from './progress.js';
import { Step } from './step.js';

interface Progress {
  device: Device | undefined;
  policies: PolicyStatus[];
}

/** `enrolment` is what the first step still needs: the form, a command, or nothing. */
export function Guide({ device, policies, enrolment }: Progress & { enrolment: ReactNode }): ReactNode {
  const { learning, enforcing, monitored } = byMode(policies);
  const review = useReview(learning);
  const hasLearned = learning.length > 0 && review.hasTraffic;
  const isReviewed = hasLearned && review.open?.length === 0;
  const after = (ready: unknown): 'next' | 'later' => (ready ? 'next' : 'later');
  return (
    <Section
      title="Set up Lockstep"
      lead={
        learning.length + enforcing.length > 0
          ? 'A device installs its policy as it enrols.'
          : 'Nothing changes for anyone until you put a policy in force.'
      }
    >
      <Stack component="ol" gap="lg" p={0} my="xs">
        <Step
          number={1}
          title="Enrol a device"
          state={device ? 'done' : 'next'}
          lead={
            device ? (
              <Enrolled device={device} />
            ) : (
              'Install the agent on one machine, make a token here, and run the command that appears.'
            )
          }
        >
          {enrolment}
          {!device && <Waiting>Waiting for the first device. It will appear here by itself.</Waiting>}
        </Step>
        <Step
          number={2}
          title="Learn which hosts people use"
          state={hasLearned ? 'done' : after(device && enforcing.length === 0)}
          lead={
            learning.length > 0 ? (
              <>
                Learning under <Names policies={learning} />. {LEARNING}
              </>
            ) : monitored.length > 0 ? (
              <>
                Only monitored: <Names policies={monitored} />. Hosts are recorded once a policy that learns
                is in force.
              </>
            ) : (
              'A policy that learns applies the sandbox and the read lock. It lets unlisted hosts through, and records them. On macOS it blocks those of shell commands, and records them too.'
            )
          }
        >
          {policies.length === 0 && (
            <Go to="/policies/_new?learn" isNext={Boolean(device)}>
              Write a policy that learns
            </Go>
          )}
          {monitored[0] && learning.length + enforcing.length === 0 && (
            <>
              <MonitorSummary name={monitored[0].name} />
              <Go to={policyPath(monitored[0].name)} isNext={Boolean(device)}>
                Review and put in force
              </Go>
            </>
          )}
          {device && learning.length > 0 && !hasLearned && (
            <Waiting>
              Waiting for the first unlisted host. Let people work as usual for a week or two.
            </Waiting>
          )}
        </Step>
        <Step
          number={3}
          title="Review what was recorded"
          state={isReviewed ? 'done' : after(hasLearned)}
          lead={
            isReviewed
              ? 'Each host so far is allowed, denied or dismissed. More may come while people work.'
              : 'Allow the hosts that people need, and dismiss the rest.'
          }
        >
          {review.error && <Failure error={review.error} />}
          {review.open?.map(({ name, entries }) => (
            <Go key={name} to={learnedPath(name)} isNext>
              Review {count(entries, 'entry', 'entries')} that {name} lacks
            </Go>
          ))}
        </Step>
        <Step
          number={4}
          title="Enforce"
          state={enforcing.length > 0 ? 'done' : after(isReviewed)}
          lead={
            enforcing.length > 0 ? (
              <>
                In force without learning: <Names policies={enforcing} />.
              </>
            ) : (
              'Stop learning, and unlisted hosts are blocked. Before you publish, the review shows whom that would stop.'
            )
          }
        >
          {/* A child stops with its parent. */}
          {learning
            .filter((policy) => !learning.some(({ name }) => name === leadOf(policy)?.extends))
            .map(({ name }) => (
              <LearningButton
                key={name}
                name={name}
                learn={false}
                label={`Enforce ${name}`}
                variant={isReviewed ? 'filled' : 'default'}
                w="fit-content"
              />
            ))}
        </Step>
      </Stack>
    </Section>
  );
}

function Names({ policies }: { policies: PolicyStatus[] }): ReactNode {
  return policies.map(({ name }, index) => (
    <Fragment key={name}>
      {index > 0 && ', '}
      <Anchor component={Link} to={policyPath(name)} fw={600}>
        {name}
      </Anchor>
    </Fragment>
  ));
}

function Go({ to, isNext, children }: { to: string; isNext: boolean; children: ReactNode }): ReactNode {
  return (
    <Button component={Link} to={to} variant={isNext ? 'filled' : 'default'} w="fit-content">
      {children}
    </Button>
  );
}

function Waiting({ children }: { children: ReactNode }): ReactNode {
  return (
    <Group gap="xs" role="status" wrap="nowrap">
      <Loader size="xs" />
      <Text c="dimmed">{children}</Text>
    </Group>
  );
}

function Enrolled({ device: { id, hostname, enrolledAt, pool } }: { device: Device }): ReactNode {
  return (
    <>
      <Anchor component={Link} to={`/devices/${id}`} fw={600}>
        {visible(hostname)}
      </Anchor>{' '}
      enrolled <Time at={enrolledAt} />.{' '}
      {pool ? (
        <>
          It is ephemeral, so it syncs once and is counted in{' '}
          <Anchor component={Link} to={`/devices?pool=${pool.id}`} underline="always">
            its pool
          </Anchor>
          . Monitoring and this page's figures need a device that stays.
        </>
      ) : (
        <>
          Keep <Code>sudo lockstep-agent daemon</Code> running there with its service manager, or it will hear
          of no policy.
        </>
      )}
    </>
  );
}

export function Explanation({ device, policies }: Progress): ReactNode {
  const inForce = policies.some(({ current, staged }) => current ?? staged);
  const monitored = policies.length > 0 && !inForce;
  return (
    <Section>
      <Empty
        icon={Sprout}
        title="Lockstep is being set up"
        action={
          <Button component={Link} to="/policies" variant="default">
            See the policies
          </Button>
        }
      >
        {device ? 'A device has enrolled. ' : 'No device has enrolled yet: an administrator enrols them. '}
        {monitored && 'A policy is being monitored, so nothing is in force yet. '}
        {policies.length === 0 && 'No policy is published yet: an administrator or an author writes one. '}
        This page shows the fleet once devices report under a policy.
      </Empty>
    </Section>
  );
}
