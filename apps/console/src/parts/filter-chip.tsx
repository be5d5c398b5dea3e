import { Button } from '@mantine/core';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';

/** A filter that is in force. Pressing it takes it off. */
export function FilterChip({ label, onRemove }: { label: string; onRemove: () => void }): ReactNode {
  return (
    <Button
      variant="light"
      size="compact-sm"
      radius="xl"
      fw={500}
      fz="xs"
      maw="100%"
      rightSection={<X size={13} />}
      aria-label={`Remove the filter ${label}`}
      onClick={onRemove}
    >
      {label}
    </Button>
  );
}
