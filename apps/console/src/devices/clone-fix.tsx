import { deviceRoutes, type Device } from '@lockstep/protocol';
import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { CopyBlock } from '../parts/copy.js';
import { Section } from '../parts/section.js';
import { Time } from '../parts/time.js';
import { useMay } from '../api/session.js';

/** Nothing for a device that is not flagged. */
export function CloneFix({ device: { id, hostname, clone } }: { device: Device }): ReactNode {
  const may = useMay();
  const clear = useChange(deviceRoutes.clearClone, { done: 'The flag is cleared.' });
  if (!clone) return null;
  const action = may(deviceRoutes.clearClone) && (
    <ConfirmButton
      label="Clear the flag"
      title={`Clear the flag of ${hostname}?`}
      onConfirm={() => clear.mutateAsync({ params: { id } })}
    >
      Its reports are taken again. A copy that still uses its key will raise the flag again.
    </ConfirmButton>
  );
  return (
    <Section title="More than one machine has this identity" actions={action}>
      <Stack gap="xs">
        <Text>
          Noticed <Time at={clone.at} />. The policy stays installed on every copy, and no report counts until
          this is fixed. On each copy, run:
        </Text>
        <CopyBlock label="command" text="sudo lockstep-agent enroll --replace --server URL --token TOKEN" />
        <Text>Then clear the flag, or retire this device if the original machine is gone.</Text>
      </Stack>
    </Section>
  );
}
