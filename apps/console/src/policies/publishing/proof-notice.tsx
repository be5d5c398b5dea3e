import { Button, Code } from '@mantine/core';
import type { ReactNode } from 'react';
import { saveFile } from '../../parts/save-file.js';
import { useRule } from '../../api/use-read.js';
import { Notice } from '../../parts/section.js';

/** Under `requireProof`, says that the console cannot attach a proof, and offers the draft for the command line. */
export function ProofNotice({ draft }: { draft?: { file: string; text: string } }): ReactNode {
  if (!useRule('requireProof')) return null;
  const download = draft && (
    <Button
      size="xs"
      variant="default"
      flex="none"
      onClick={() => saveFile(new Blob([draft.text]), draft.file)}
    >
      Download the draft
    </Button>
  );
  return (
    <Notice action={download}>
      A change needs a proof before it is put in force, and only the command line attaches one:{' '}
      <Code>lockstep prove FILE --out proof</Code>, then{' '}
      <Code>lockstep policy publish FILE --proof proof</Code>. Monitoring needs none.
    </Notice>
  );
}
