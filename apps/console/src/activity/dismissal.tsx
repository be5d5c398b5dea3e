import { activityRoutes } from '@lockstep/protocol';
import { Button, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useMay } from '../api/session.js';
import { useChange } from '../api/use-change.js';

interface DismissButtonProps {
  target: string;
  dismissed: boolean;
  /** Pressing it takes back what this person just did. */
  isUndo?: boolean;
  size?: 'xs';
  onChanged?: (dismissed: boolean) => void;
}

/** One button for both ways, so that the focus stays on it. */
export function DismissButton({ target, dismissed, isUndo, size, onChanged }: DismissButtonProps): ReactNode {
  const change = useChange(activityRoutes.dismiss, {
    done: dismissed
      ? `${target} is back in lists and suggestions.`
      : `${target} is dismissed from lists and suggestions. No policy has changed.`,
    onShipped: (result) => onChanged?.(result.dismissed),
  });
  const label = isUndo ? 'Undo' : dismissed ? 'Bring back' : 'Dismiss';
  return (
    <Button
      variant="default"
      size={size}
      px={size && 8}
      miw={66}
      aria-label={`${label}: ${target}`}
      aria-busy={change.isPending}
      onClick={() => change.isPending || change.mutate({ body: { target, dismissed: !dismissed } })}
    >
      {label}
    </Button>
  );
}

/** Tells a role that may not write why it has no buttons. */
export function ReadOnlyNote(): ReactNode {
  if (useMay()(activityRoutes.dismiss)) return null;
  return (
    <Text size="xs" c="dimmed">
      Your role cannot allow or dismiss a host. An author or an administrator can.
    </Text>
  );
}
