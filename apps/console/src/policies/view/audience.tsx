import type { PolicyContent } from '@lockstep/model';
import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { count } from '../../parts/text.js';
import { Facts, Labels } from '../../parts/facts.js';
import { inOrder } from '../policy-list.js';
import { devicesPath, policyPath } from '../../parts/address.js';
import type { PolicyRecord } from '../policy-frame.js';

interface AudienceProps {
  policy: PolicyRecord;
  content: PolicyContent;
  /** The counts and rivals are those of the revision in force, so they are shown with no other. */
  inForce: boolean;
}

export function Audience({ policy: { name, entry, statuses }, content, inForce }: AudienceProps): ReactNode {
  const order = inOrder(statuses.filter(({ current }) => current));
  const rivals = order
    .slice(
      0,
      order.findIndex((each) => each.name === name),
    )
    .filter(({ lead }) =>
      Object.entries(content.match).every(
        ([key, value]) => !Object.hasOwn(lead.match, key) || lead.match[key] === value,
      ),
    );
  return (
    <Facts
      facts={{
        Selects: <Labels labels={content.match} none="Every device" />,
        Priority: String(content.priority),
        'Yields to': inForce && links(rivals),
        Devices: inForce && entry && (
          <>
            {count(entry.devices.assigned)} assigned,{' '}
            <Anchor component={Link} to={devicesPath(name)} underline="always">
              {count(entry.devices.reporting)} reporting it
            </Anchor>
          </>
        ),
        Extends: content.extends && links([{ name: content.extends }]),
        'Extended by': links(order.filter(({ lead }) => lead.extends === name)),
      }}
    />
  );
}

function links(policies: { name: string }[]): ReactNode {
  if (policies.length === 0) return null;
  return policies.map(({ name }, index) => (
    <span key={name}>
      {index > 0 && ', '}
      <Anchor component={Link} to={policyPath(name)} underline="always">
        {name}
      </Anchor>
    </span>
  ));
}
