// What the device list and a device's page both show.
import type { PolicyRef } from '@lockstep/model';
import type { Device } from '@lockstep/protocol';
import { Anchor, Badge, Text } from '@mantine/core';
import { FlaskConical } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { revisionPath } from '../parts/address.js';

function PolicyLink({ policy: { name, revision } }: { policy: PolicyRef }): ReactNode {
  return (
    <Anchor component={Link} to={revisionPath(name, revision)}>
      {name}&nbsp;r{revision}
    </Anchor>
  );
}

/** The revision that a device says it has in force, and the one that it should have if that differs. */
export function HeldPolicy({ device: { policy, assigned, revokedAt } }: { device: Device }): ReactNode {
  const due = assigned && (assigned.digest !== policy?.digest || assigned.revision !== policy.revision);
  return (
    <>
      {policy ? <PolicyLink policy={policy} /> : 'None'}
      <Text span display="block" size="xs" c="dimmed">
        {due && `Due: ${assigned.name} r${assigned.revision}`}
        {!assigned && !revokedAt && 'No policy matches'}
      </Text>
    </>
  );
}

/** Marks a device that the demo made up. Nothing for a real one. */
export function Simulated({ device }: { device: Pick<Device, 'labels'> }): ReactNode {
  if (device.labels.simulated !== 'true') return null;
  return (
    <Badge
      component="span"
      variant="default"
      size="sm"
      tt="none"
      fw={500}
      miw="max-content"
      leftSection={<FlaskConical size={11} />}
    >
      Simulated
    </Badge>
  );
}
