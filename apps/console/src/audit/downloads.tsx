import type { RequestOf, Route } from '@lockstep/protocol';
import { Button, Text, type ButtonProps } from '@mantine/core';
import { notifications } from '@mantine/notifications';
import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../api/api.js';
import { useSession } from '../api/session.js';
import { CopyBlock } from '../parts/copy.js';
import { saveFile } from '../parts/save-file.js';

interface DownloadProps<R extends Route> extends ButtonProps {
  route: R;
  request: RequestOf<R>;
  /** The name to save it under. */
  file: string;
}

/** Saves a file only once it has arrived whole. */
export function DownloadButton<R extends Route>({
  route,
  request,
  file,
  ...button
}: DownloadProps<R>): ReactNode {
  const download = useMutation({
    mutationFn: async () => saveFile(await api.file(route, request), file),
    onError: ({ message }) =>
      notifications.show({ color: 'red', title: `${file} was not saved`, message, autoClose: false }),
  });
  return (
    <Button
      variant="default"
      leftSection={<Download size={16} />}
      {...button}
      loading={download.isPending}
      onClick={() => download.mutate()}
    />
  );
}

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
