import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Column } from '../../parts/data-table.js';
import { count } from '../../parts/text.js';

interface Example {
  id: string;
  hostname: string;
  user?: string | null;
}

export function DeviceLinks({ examples }: { examples: Example[] }): ReactNode {
  return examples.map(({ id, hostname, user }, index) => (
    <span key={index}>
      {index > 0 && ', '}
      <Anchor component={Link} to={`/devices/${id}`} underline="always" c="inherit">
        {user ? `${user}@${hostname}` : hostname}
      </Anchor>
    </span>
  ));
}

/** The columns that say whom a row affects. */
export const AFFECTED: Column<{ people: number; devices: number; examples: Example[] }>[] = [
  { title: 'People', align: 'right', cell: (row) => count(row.people) },
  { title: 'Devices', align: 'right', cell: (row) => count(row.devices) },
  { title: 'For example', cell: ({ examples }) => <DeviceLinks examples={examples.slice(0, 2)} /> },
];
