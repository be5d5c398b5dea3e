import { coverageText, monitorRoutes, type MonitorResult, type Traffic } from '@lockstep/protocol';
import { Text } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.js';
import { count } from '../../parts/text.js';
import { Loaded } from '../../parts/loaded.js';

export function useMonitorResult(name: string): UseQueryResult<MonitorResult> {
  return useRead(monitorRoutes.show, { params: { name }, query: {} }, { every: 3000 });
}

/** A replay reads a month of every device's activity, so it is asked for less often. */
export function useMonitorTraffic(name: string): UseQueryResult<Traffic> {
  return useRead(monitorRoutes.traffic, { params: { name }, query: {} }, { every: 30_000 });
}

/** How much monitoring has heard, and whether it found nothing. Silence is never called a clean result. */
export function coverageOf({ devices, stopped, needNewerAgent, deletion }: MonitorResult): string {
  if (devices.total === 0 && deletion) return 'No device would move to another policy.';
  if (devices.total === 0) return 'No device would get this revision, so there is nothing to learn yet.';
  const older = needNewerAgent > 0 ? ` ${count(needNewerAgent)} cannot, without a newer agent.` : '';
  const heard = `${count(devices.reported)} of ${count(devices.total, 'device')} reported.${older}`;
  if (devices.reported === 0) return `${heard} Nothing is known yet.`;
  const gaps = devices.incomplete > 0 ? ` ${count(devices.incomplete, 'report')} left something out.` : '';
  return `${heard}${gaps}${stopped.total === 0 ? ' No setting that they reported would stop. Settings do not tell which hosts they use.' : ''}`;
}

export function MonitorSummary({ name }: { name: string }): ReactNode {
  const traffic = useMonitorTraffic(name).data;
  return (
    <Loaded query={useMonitorResult(name)} rows={1}>
      {(result) => (
        <Text fw={600} role="status">
          {coverageOf(result)}
          {result.stopped.total > 0 && ` ${count(result.stopped.total, 'local setting')} would stop working.`}
          {result.extensions.total > 0 &&
            ` ${count(result.extensions.total, 'extension')} would be confined or blocked.`}
          {traffic &&
            traffic.blocked.total > 0 &&
            ` It would have blocked ${count(traffic.blocked.total, 'host')}, for ${count(traffic.blocked.people, 'person', 'people')}.`}
          {traffic &&
            traffic.coverage.devices > 0 &&
            traffic.coverage.recorded === 0 &&
            ` ${coverageText(traffic.coverage).join(' ')}`}
        </Text>
      )}
    </Loaded>
  );
}
