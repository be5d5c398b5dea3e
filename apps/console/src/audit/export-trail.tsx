import { downloadRoutes, type AuditPeriod } from '@lockstep/protocol';
import { Button, Modal, Stack, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { DownloadButton, VerifyCommand } from './downloads.js';

const FILE = 'lockstep-audit.jsonl';

export function ExportTrail({ period }: { period: AuditPeriod }): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <Button variant="default" leftSection={<Download size={16} />} onClick={open}>
        Export
      </Button>
      <Modal opened={opened} onClose={close} title="Export the trail" size="lg">
        <Stack gap="sm">
          <Text>
            The file holds{' '}
            {period.from || period.to ? 'every event of the days that you chose' : 'the whole trail'}, with
            the hashes and the server’s seal. Filters by actor, action and subject do not apply: a chain with
            gaps cannot be verified.
          </Text>
          <DownloadButton
            route={downloadRoutes.audit}
            request={{ query: period }}
            file={FILE}
            variant="filled"
            w="fit-content"
          >
            Download the export
          </DownloadButton>
          <VerifyCommand kind="audit" file={FILE} />
        </Stack>
      </Modal>
    </>
  );
}
