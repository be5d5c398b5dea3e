import type { DraftCheck } from '@lockstep/protocol';
import type { Problem } from '@lockstep/model';
import { Group, Paper, Skeleton, Stack, Tabs, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Failure } from '../parts/loaded.js';
import { StateBadge } from '../parts/state-badge.js';
import { HardeningList } from '../policies/changes/hardening-list.js';
import { Shortened } from '../policies/changes/shortened.js';
import { WouldAllow } from '../policies/changes/would-allow.js';
import type { Check } from './draft/use-check.js';
import classes from './editor.module.css';
import { ProblemList } from './problem-list.js';

interface InsightsProps {
  check: Check;
  onPick: (problem: Problem) => void;
}

/** What the server makes of the draft. */
export function Insights({ check: { last, debounced, error, retry }, onPick }: InsightsProps): ReactNode {
  const total = last ? last.problems.length + last.descendantProblems.length : 0;
  const checked = (show: (check: DraftCheck) => ReactNode): ReactNode => {
    if (error) return <Failure error={error} title="The draft could not be checked" retry={retry} />;
    return last ? show(last) : <Skeleton role="status" aria-label="Loading" height={60} />;
  };
  const resolved = (show: (resolved: NonNullable<DraftCheck['resolved']>) => ReactNode): ReactNode =>
    checked((check) =>
      check.resolved ? show(check.resolved) : <Text c="dimmed">Fix the errors to see this.</Text>,
    );
  const panels: Record<string, [title: string, content: ReactNode]> = {
    problems: [
      total ? `Problems (${total})` : 'Problems',
      checked((check) => <Problems check={check} onPick={onPick} />),
    ],
    ask: ['Would this be allowed?', <WouldAllow key="ask" policy={debounced} />],
    hardening: ['Hardening', resolved(({ hardening }) => <HardeningList hardening={hardening} />)],
    tests: ['Tests', resolved(({ tests }) => <Tests tests={tests} />)],
  };
  return (
    <Paper withBorder className={classes.card}>
      <Tabs defaultValue="problems" className={classes.card} flex={1}>
        <Tabs.List aria-label="About the draft">
          {Object.entries(panels).map(([name, [title]]) => (
            <Tabs.Tab key={name} value={name} px={10} fz={13}>
              {title}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(panels).map(([name, [, content]]) => (
          <Tabs.Panel key={name} value={name} className={classes.panel} tabIndex={0}>
            {content}
          </Tabs.Panel>
        ))}
      </Tabs>
    </Paper>
  );
}

function Problems({ check, onPick }: Pick<InsightsProps, 'onPick'> & { check: DraftCheck }): ReactNode {
  const { problems, descendantProblems } = check;
  if (problems.length + descendantProblems.length === 0)
    return <Text c="dimmed">The checks found nothing.</Text>;
  return (
    <Stack gap="xs">
      {descendantProblems.length > 0 && (
        <>
          <Text fw={600}>In the policies that extend this one</Text>
          <ProblemList problems={descendantProblems} />
          {problems.length > 0 && <Text fw={600}>In this policy</Text>}
        </>
      )}
      <ProblemList problems={problems} onPick={onPick} />
    </Stack>
  );
}

function Tests({ tests }: Pick<NonNullable<DraftCheck['resolved']>, 'tests'>): ReactNode {
  if (tests.length === 0)
    return (
      <Text c="dimmed">
        It has no tests. List under “tests” what must stay allowed or blocked, and no edit can undo it
        unnoticed.
      </Text>
    );
  return (
    <Shortened first={50} items={tests.toSorted((a, b) => Number(!a.failure) - Number(!b.failure))}>
      {({ name, expect, failure }) => (
        <Group gap="xs" wrap="nowrap" align="flex-start">
          <StateBadge state={failure ? 'failed' : 'held'} label={failure ? 'Fails' : 'Passes'} />
          <Text miw={0}>{failure ?? `${name}: ${expect}`}</Text>
        </Group>
      )}
    </Shortened>
  );
}
