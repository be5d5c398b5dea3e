import { askedThrough, trafficGroups, trafficNotes, type Traffic } from '@lockstep/protocol';
import { Alert, Anchor, Box, Stack, Text } from '@mantine/core';
import { CircleHelp } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { DataTable } from '../../parts/data-table.js';
import { count } from '../../parts/text.js';
import { AFFECTED } from './affected.js';

/** What recorded hosts would have met under a planned or monitored revision, and what was not seen. */
export function ReplayedTraffic({ traffic }: { traffic: Traffic }): ReactNode {
  const { coverage, unjudged } = traffic;
  if (coverage.devices === 0) return null;
  const notes = trafficNotes(traffic).join(' ');
  return (
    <Stack gap="sm">
      {trafficGroups(traffic).map(({ fate, heading, total, commonest }) => (
        <Box key={fate}>
          <Text fw={600}>{heading}</Text>
          <DataTable
            label={heading}
            rows={commonest}
            keyOf={(_, index) => index}
            columns={[
              {
                title: 'Host',
                cell: (row) => (
                  <Box style={{ overflowWrap: 'anywhere' }}>
                    <Anchor
                      component={Link}
                      to={`/activity/people?${new URLSearchParams({ target: row.target, days: '30' }).toString()}`}
                      underline="always"
                      c="inherit"
                    >
                      {row.target}
                    </Anchor>
                    <Text c="dimmed" size="xs">
                      {askedThrough(row)}
                    </Text>
                  </Box>
                ),
              },
              ...AFFECTED,
            ]}
          />
          {total > commonest.length && (
            <Text c="dimmed">{`and ${count(total - commonest.length)} more`}</Text>
          )}
        </Box>
      ))}
      {coverage.recorded === 0 || unjudged.total > 0 ? (
        <Alert
          role="note"
          color="yellow"
          icon={<CircleHelp size={18} />}
          title="Not all traffic is known"
          p="sm"
        >
          <Text style={{ overflowWrap: 'anywhere' }}>{notes}</Text>
        </Alert>
      ) : (
        <Text c="dimmed">{notes}</Text>
      )}
    </Stack>
  );
}
