import { deviceRoutes, type DeviceDetail } from '@lockstep/protocol';
import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { useRead } from '../api/use-read.js';
import { Loaded } from '../parts/loaded.js';
import { Page } from '../parts/page.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';
import { CloneFix } from './clone-fix.js';
import { DeviceActions } from './device-actions.js';
import { DeviceActivity, DeviceSessions } from './device-activity.js';
import { DeviceClients, DeviceWsl } from './device-clients.js';
import { DeviceExceptions } from './device-exceptions.js';
import { DeviceExtensions } from './device-extensions.js';
import { DeviceFacts } from './device-facts.js';
import { DeviceFindings } from './device-findings.js';
import { DeviceLocks } from './device-locks.js';
import classes from './device-page.module.css';
import { DeviceProofs } from './device-proofs.js';
import { DeviceTimeline } from './device-timeline.js';
import { Simulated } from './device-cells.js';
import { VerdictAlert } from './verdict-alert.js';
import { endOf } from './words.js';

export function DevicePage(): ReactNode {
  const { id = '' } = useParams();
  const query = useRead(deviceRoutes.show, { params: { id } }, { every: 10_000 });
  const device = query.data;
  return (
    <Page
      key={id}
      title={device?.hostname ?? 'Device'}
      back={{ to: '/devices', label: 'Devices' }}
      badge={device && <Badges device={device} />}
      lead={device && <LastReport at={device.reportedAt} />}
      actions={device && <DeviceActions device={device} />}
    >
      <Loaded query={query} rows={8}>
        {(loaded) => <Sections device={loaded} />}
      </Loaded>
    </Page>
  );
}

function Badges({ device }: { device: DeviceDetail }): ReactNode {
  const end = endOf(device);
  return (
    <>
      {end !== 'retired' && <StateBadge state={device.verdict} size="lg" />}
      {end && <StateBadge state={end} size="lg" />}
      <Simulated device={device} />
    </>
  );
}

function LastReport({ at }: { at: string | null }): ReactNode {
  if (!at) return 'It has never reported.';
  return (
    <>
      Last reported <Time at={at} />.
    </>
  );
}

function Sections({ device }: { device: DeviceDetail }): ReactNode {
  return (
    <>
      <VerdictAlert device={device} />
      <CloneFix device={device} />
      <DeviceLocks device={device} />
      <div className={classes.columns}>
        <Stack>
          <DeviceWsl distributions={device.survey?.wsl ?? []} />
          <DeviceFindings device={device} />
          <DeviceExtensions survey={device.survey} />
          <DeviceActivity device={device.id} />
          <DeviceSessions device={device.id} />
          <DeviceExceptions device={device.id} />
          <DeviceTimeline device={device} />
        </Stack>
        <Stack>
          <DeviceFacts device={device} />
          <DeviceClients survey={device.survey} />
          <DeviceProofs device={device} />
        </Stack>
      </div>
    </>
  );
}
