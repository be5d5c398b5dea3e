import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { CopyBlock } from '../parts/copy-block.js';
import { useSession } from '../api/session.js';

export function VerifyCommand({ kind, file }: { kind: 'audit' | 'evidence'; file: string }): ReactNode {
  const { root } = useSession();
  return (
    <>
      <CopyBlock
        label="command that verifies it"
        text={`lockstep ${kind} verify ${file} --root-key=${root}`}
      />
      <Text c="dimmed">
        The command needs no server. Its root key is this server’s own word, so compare it with a copy that
        you got another way.
      </Text>
    </>
  );
}
