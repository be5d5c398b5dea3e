import { activityRoutes, type ResponseOf } from '@lockstep/protocol';
import { BarChart } from '@mantine/charts';
import { Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { addressFaultOf, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { lookOf } from '../parts/states.js';
import { count } from '../parts/text.js';
import type { ActivityQuery } from './activity-filters.js';

type Days = ResponseOf<typeof activityRoutes.trend>;

const SERIES = (
  [
    ['blocked', 'blocked'],
    ['wouldBlock', 'would-block'],
  ] as const
).map(([name, state]) => ({ name, state, label: lookOf(state).label, color: `${lookOf(state).color}.6` }));
const calendar = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });
const dayText = (day: string): string => calendar.format(new Date(day));
const totalOf = ({ blocked, wouldBlock }: Days[number]): number => blocked + wouldBlock;

/** Left out when there is nothing to draw or the address is wrong, since the list below it says so. */
export function ActivityTrend({ query }: { query: ActivityQuery }): ReactNode {
  const trend = useRead(activityRoutes.trend, { query }, { keepPrevious: true, every: 30_000 });
  if (trend.data?.every((day) => totalOf(day) === 0) || (trend.error && addressFaultOf(trend.error)))
    return null;
  return (
    <Section title="Trend">
      <Loaded query={trend} rows={5}>
        {(days) => <Chart days={days} />}
      </Loaded>
    </Section>
  );
}

function Chart({ days }: { days: Days }): ReactNode {
  const busiest = days.reduce((most, day) => (totalOf(day) >= totalOf(most) ? day : most));
  return (
    <Stack component="figure" gap="xs" m={0}>
      <BarChart
        h={150}
        data={days}
        dataKey="day"
        series={SERIES.map(({ name, label, color }) => ({ name, label, color }))}
        type="stacked"
        maxBarWidth={48}
        textColor="dimmed"
        valueFormatter={(value) => count(value)}
        xAxisProps={{ tickFormatter: dayText, minTickGap: 24 }}
        yAxisProps={{ allowDecimals: false, tickCount: 3, width: 'auto' }}
        tooltipProps={{ labelFormatter: (day) => typeof day === 'string' && dayText(day) }}
        barChartProps={{ title: 'Attempts on each day, by outcome' }}
      />
      <Group component="figcaption" gap={6}>
        {SERIES.map(({ name, state, label }) => (
          <StateBadge
            key={name}
            state={state}
            label={`${label}: ${count(days.reduce((sum, day) => sum + day[name], 0))}`}
          />
        ))}
        <Text size="xs" c="dimmed">
          Attempts on each UTC day. The most were {count(totalOf(busiest))}, on {dayText(busiest.day)}.
        </Text>
      </Group>
    </Stack>
  );
}
