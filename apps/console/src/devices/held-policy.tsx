import type { Device } from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/model';
import { Anchor, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { revisionPath } from '../parts/paths.js';

function PolicyLink({ policy: { name, revision } }: { policy: PolicyRef }): ReactNode {
  return (
    <Anchor component={Link} to={revisionPath(name, revision)}>
      {name}&nbsp;r{revision}
    </Anchor>
  );
}

/** The revision that a device says it enforces, and the one that it should have if that differs. */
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
