import { overviewRoutes } from '@lockstep/protocol';
import { SegmentedControl } from '@mantine/core';
import { ChartArea } from 'lucide-react';
import type { ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/section.js';
import { useUrlState } from '../parts/address.js';
import { TrendChart } from './trend-chart.js';

const PERIODS = [
  { value: '1', label: 'Day' },
  { value: '7', label: 'Week' },
  { value: '30', label: 'Month' },
  { value: '366', label: 'Year' },
];

export function Trend(): ReactNode {
  const [params, setParams] = useUrlState();
  const days = PERIODS.find(({ value }) => value === params.get('days'))?.value ?? '7';
  const query = useRead(overviewRoutes.trend, { query: { days: Number(days) } }, { every: 30_000 });
  const period = (
    <SegmentedControl
      aria-label="Period"
      size="xs"
      data={PERIODS}
      value={days}
      onChange={(value) => setParams({ days: value }, { replace: true })}
    />
  );
  return (
    <Section title="Trend" actions={period}>
      <Loaded query={query} rows={7}>
        {(trend) =>
          trend.samples.length > 1 ? (
            <TrendChart {...trend} />
          ) : (
            <Empty icon={ChartArea} title="No trend yet">
              The server counts the fleet each minute. The chart appears once there are two counts.
            </Empty>
          )
        }
      </Loaded>
    </Section>
  );
}
