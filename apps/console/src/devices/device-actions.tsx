import { deviceRoutes, proofRoutes, type Device } from '@lockstep/protocol';
import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { useMay } from '../api/session.js';
import { EditDevice } from './edit-device.js';

export function DeviceActions({ device }: { device: Device }): ReactNode {
  const may = useMay();
  const { hostname, revokedAt, retiredAt } = device;
  const params = { id: device.id };
  const prove = useChange(proofRoutes.request, { done: 'Asked. The result comes with a later report.' });
  const revoke = useChange(deviceRoutes.revoke, { done: 'The device is revoked.' });
  const retire = useChange(deviceRoutes.retire, { done: 'The device is retired.' });
  return (
    <>
      {may(proofRoutes.request) && !revokedAt && (
        <Button variant="default" loading={prove.isPending} onClick={() => prove.mutate({ params })}>
          Ask for a proof
        </Button>
      )}
      {may(deviceRoutes.label) && may(deviceRoutes.set) && <EditDevice device={device} />}
      {may(deviceRoutes.revoke) && !revokedAt && (
        <ConfirmButton
          label="Revoke"
          title={`Revoke ${hostname}?`}
          danger
          onConfirm={() => revoke.mutateAsync({ params })}
        >
          The server refuses it from now on, and this cannot be undone. Its policy stays installed. Reports
          count it as unknown until it is retired.
        </ConfirmButton>
      )}
      {may(deviceRoutes.retire) && !retiredAt && (
        <ConfirmButton
          label="Retire"
          title={`Retire ${hostname}?`}
          danger
          onConfirm={() => retire.mutateAsync({ params, body: {} })}
        >
          For a machine that is out of use. It is revoked, and reports stop counting it from now on. Its
          history stays. This cannot be undone.
        </ConfirmButton>
      )}
    </>
  );
}
