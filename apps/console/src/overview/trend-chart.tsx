import { FLEET_VERDICTS, type Trend } from '@lockstep/protocol';
import { AreaChart } from '@mantine/charts';
import { Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { count } from '../parts/text.js';
import { StateBadge } from '../parts/state-badge.js';
import { lookOf } from '../parts/states.js';
import { share } from './figures.js';
import { pointsOf, tickLabel, ticksOf } from './trend-axis.js';

const SERIES = FLEET_VERDICTS.map((name) => ({
  name,
  label: lookOf(name).label,
  color: `${lookOf(name).color}.6`,
}));
const exact = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' });

export function TrendChart(trend: Trend): ReactNode {
  const points = pointsOf(trend);
  const [from, to] = [points[0]?.at ?? 0, points.at(-1)?.at ?? 0];
  const [first, last] = [trend.samples[0], trend.samples.at(-1)].map((sample) => sample && inWords(sample));
  return (
    <Stack component="figure" gap="xs" m={0}>
      <AreaChart
        h={236}
        data={points}
        dataKey="at"
        series={SERIES}
        type="stacked"
        curveType="linear"
        connectNulls={false}
        withDots={points.length < 20}
        dotProps={{ r: 2 }}
        strokeWidth={1.5}
        fillOpacity={0.3}
        textColor="dimmed"
        valueFormatter={(value) => count(value)}
        xAxisProps={{
          type: 'number',
          domain: [from, to],
          ticks: ticksOf(from, to),
          tickFormatter: tickLabel,
          padding: { right: 12 },
        }}
        yAxisProps={{ allowDecimals: false, width: 'auto' }}
        tooltipProps={{ labelFormatter: (at) => typeof at === 'number' && exact.format(at) }}
        areaChartProps={{ title: 'Devices by verdict over time' }}
      />
      <Group gap={6} role="group" aria-label="The bands, from the bottom">
        {FLEET_VERDICTS.map((verdict) => (
          <StateBadge key={verdict} state={verdict} />
        ))}
      </Group>
      <Text component="figcaption" size="xs" c="dimmed">
        Compliant: {first}, and {last}.
        {points.length > trend.samples.length && ' A gap is time in which the fleet was not counted.'}
      </Text>
    </Stack>
  );
}

function inWords({ at, verdicts }: Trend['samples'][number]): string {
  const devices = FLEET_VERDICTS.reduce((sum, verdict) => sum + verdicts[verdict], 0);
  return `${share(verdicts.compliant, devices)} on ${exact.format(new Date(at))}`;
}
