import { Button, Code, Group } from '@mantine/core';
import { useClipboard } from '@mantine/hooks';
import { Check, Copy, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

/** `label` names the text, as in "Copy the command". A browser gives no clipboard to a page on plain HTTP. */
export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const { copy, copied, error } = useClipboard();
  const outcome = copied ? 'Copied' : error && 'Not copied: select it instead';
  const Icon = copied ? Check : error ? TriangleAlert : Copy;
  return (
    <Button
      variant="default"
      size="xs"
      flex="none"
      leftSection={<Icon size={14} />}
      aria-label={outcome ?? `Copy the ${label}`}
      onClick={() => copy(text)}
    >
      {outcome ?? 'Copy'}
    </Button>
  );
}

/** Text to paste elsewhere. `label` names it, as in "Copy the command". */
export function CopyBlock({ text, label }: { text: string; label: string }): ReactNode {
  return (
    <Group align="flex-start" wrap="nowrap" gap="xs">
      <Code block flex={1} miw={0} style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }}>
        {text}
      </Code>
      <CopyButton text={text} label={label} />
    </Group>
  );
}
