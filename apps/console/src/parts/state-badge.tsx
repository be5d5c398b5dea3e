import { Badge, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { lookOf } from './states.js';

interface StateBadgeProps {
  state: string;
  /** In place of the state's own word. */
  label?: string;
  size?: 'md' | 'lg';
}

export function StateBadge({ state, label, size = 'md' }: StateBadgeProps): ReactNode {
  const { color, icon: Icon, label: word } = lookOf(state);
  return (
    <Badge
      component="span"
      variant="light"
      color={color}
      size={size}
      tt="none"
      fw={600}
      fz={size === 'md' ? 12 : 14}
      lts={0}
      px={8}
      miw="max-content"
      leftSection={<Icon size={size === 'md' ? 13 : 15} />}
    >
      {label ?? word}
    </Badge>
  );
}

/** The key to "Held, enforced" and "Held, observed". */
export function LockBases(): ReactNode {
  return (
    <Text size="xs" c="dimmed">
      Both are held. Observed, the usual state: a route such as a project's variables cannot be closed or is
      left open, and the scan finds nothing that uses it. Enforced: every known route is confined or closed.
    </Text>
  );
}
