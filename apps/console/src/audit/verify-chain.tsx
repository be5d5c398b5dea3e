import { downloadRoutes } from '@lockstep/protocol';
import { Button, Code, Group, List, Modal, Skeleton, Stack, TextInput, Title } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../api/api.js';
import { Failure } from '../parts/loaded.js';
import { ChainResult } from './chain-result.js';
import { formTexts } from './form-fields.js';

export function VerifyChain(): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  // Not a cached read: a result is shown only for the check that was just asked for.
  const check = useMutation({
    mutationFn: (contains?: string) =>
      api.call(downloadRoutes.chainCheck, { query: { contains } }, { timeoutMs: 600_000 }),
  });
  const start = (): void => {
    open();
    check.mutate(undefined);
  };
  return (
    <>
      <Button leftSection={<ShieldCheck size={16} />} onClick={start}>
        Verify the chain
      </Button>
      <Modal opened={opened} onClose={close} title="Verify the chain" size={680}>
        <Stack gap="sm">
          {check.isPending && <Skeleton role="status" aria-label="Loading" height={110} />}
          {check.error && (
            <Failure
              title="The check did not finish, so it shows nothing"
              error={check.error}
              retry={() => check.mutate(check.variables)}
            />
          )}
          {check.data && <ChainResult result={check.data} contains={check.variables} onLeave={close} />}
          <Title order={3}>What this cannot show</Title>
          <List size="sm" spacing={4} pr="md">
            <List.Item>
              That the check is honest: the server checked itself. To do it yourself, export the trail and run{' '}
              <Code>lockstep audit verify</Code> with a root key that you got another way.
            </List.Item>
            <List.Item>
              That the newest events were not dropped, or the trail rewritten by the database’s owner or
              restored from a backup. Only a head hash that you kept elsewhere shows that, up to its own
              event.
            </List.Item>
          </List>
          <form onSubmit={(event) => check.mutate(formTexts(event).head || undefined)}>
            <Group align="flex-end" gap="xs">
              <TextInput
                name="head"
                label="A head hash from an earlier check or export"
                placeholder="64 hex digits"
                pattern="\s*[0-9a-f]{64}\s*"
                title="64 lowercase hex digits"
                flex={1}
              />
              <Button type="submit" variant="default" loading={check.isPending}>
                Check again
              </Button>
            </Group>
          </form>
        </Stack>
      </Modal>
    </>
  );
}
