import { activityRoutes } from '@lockstep/protocol';
import { Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { activityQueryOf, DEFAULT_DAYS, hostPath, periodText } from '../activity/activity-filters.js';
import { CutShortNotice, Host, keyOf, whoText } from '../activity/activity-parts.js';
import { useRead } from '../api/use-read.js';
import { Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { count } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { SeeAll } from './card-parts.js';

const NEWLY_BLOCKED = new URLSearchParams({ outcome: 'blocked', onlyNew: 'true' });

export function NewlyBlocked(): ReactNode {
  const query = { ...activityQueryOf(NEWLY_BLOCKED), limit: 5 };
  const list = useRead(activityRoutes.list, { query }, { every: 30_000 });
  return (
    <Section
      title="Newly blocked"
      lead={`Hosts first seen in the ${periodText(DEFAULT_DAYS)}, those of most people first.`}
      actions={<SeeAll to={`/activity?${NEWLY_BLOCKED}`}>All new hosts</SeeAll>}
    >
      <Loaded query={list} rows={2}>
        {({ items, cutShort }) => (
          <Stack gap="sm">
            {items.length === 0 && <Text c="dimmed">No device has reported a new one.</Text>}
            {items.map((row) => (
              <Group key={keyOf(row)} justify="space-between" align="flex-start" wrap="nowrap">
                <Host row={row} to={hostPath(row.target)} from="Overview" />
                <Stack gap={0} align="flex-end" flex="none">
                  <Text>{whoText(row)}</Text>
                  <Text size="xs" c="dimmed">
                    {count(row.count, 'attempt')}, first <Time at={row.firstAt} />
                  </Text>
                </Stack>
              </Group>
            ))}
            <CutShortNotice cutShort={cutShort} />
          </Stack>
        )}
      </Loaded>
    </Section>
  );
}
