import { serverRoutes, type AuditEvent } from '@lockstep/protocol';
import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useRead } from '../api/use-read.js';
import { count } from '../parts/text.js';
import { DataTable } from '../parts/data-table.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { lookOf } from '../parts/states.js';
import { Time } from '../parts/time.js';

const LISTED = 100;

function wordsFor({ action, details }: AuditEvent): string {
  const step = action.replace('rollout.', '');
  const figure = (name: string): number => Number(details[name]);
  if (step === 'moved') return `Moved ${count(figure('added'), 'device')}`;
  if (step === 'soaking') return 'Enough devices reported, so the stage’s time began';
  if (step === 'advanced') return `Went on to ${figure('percent')}%`;
  if (step === 'halted')
    return `Halted: ${count(figure('failing'))} of ${count(figure('among'), 'device')} failed`;
  if (step === 'resumed' && figure('excused') > 0)
    return `Resumed, excusing ${count(figure('excused'), 'failing device')}`;
  return lookOf(step).label;
}

/** What a rollout has done and who steered it, from the audit trail. */
export function Steps({ id }: { id: number }): ReactNode {
  const query = { action: 'rollout', subject: String(id), limit: LISTED };
  const events = useRead(serverRoutes.audit, { query }, { every: 5000 });
  const all = (
    <Anchor component={Link} to={`/audit?action=rollout&subject=${id}`}>
      Open in the audit trail
    </Anchor>
  );
  return (
    <Section title="Steps" lead={events.data?.next && `The first ${LISTED}.`} actions={all}>
      <Loaded query={events} rows={2}>
        {({ items }) => (
          <DataTable
            label="Steps"
            rows={items}
            keyOf={(event) => event.id}
            empty={<Empty title="The audit trail has no step of this rollout" />}
            columns={[
              { title: 'When', cell: ({ at }) => <Time at={at} exactly /> },
              { title: 'Stage', cell: ({ details }) => Number(details.stage) },
              { title: 'Step', cell: wordsFor },
              { title: 'By', cell: ({ actor }) => (actor === 'system' ? 'The server' : actor) },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
