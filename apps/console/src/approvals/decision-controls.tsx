// The buttons that decide a change or an exception, and who is deciding.
import type { Decider } from '@lockstep/protocol';
import { Group, Text, Textarea, type ButtonProps } from '@mantine/core';
import { Info } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useSession } from '../api/session.js';
import { ConfirmButton } from '../parts/confirm-button.js';

/** The signed-in person, as the server sees them when it asks whether a change is their own. */
export function useDecider(): Decider {
  const { name, seenBy } = useSession();
  return { name, holders: [name, ...seenBy] };
}

/** A card's buttons, beside why the server would refuse one of them. */
export function DecisionBar({
  obstacle,
  children,
}: {
  obstacle: string | null | false;
  children: ReactNode;
}): ReactNode {
  return (
    <Group justify="flex-end" gap="xs">
      {obstacle && (
        <Group gap={6} flex="1 1 16rem" wrap="nowrap" miw={0}>
          <Info size={16} style={{ flex: 'none' }} />
          <Text miw={0}>{obstacle}</Text>
        </Group>
      )}
      {children}
    </Group>
  );
}

interface DecisionButtonProps extends Pick<ButtonProps, 'variant' | 'disabled'> {
  label: string;
  title: string;
  danger?: boolean;
  /** Who will read the comment. */
  readers: string;
  children: ReactNode;
  onDecide: (comment: string | undefined) => Promise<unknown>;
}

/** Confirms a decision, with an optional comment. */
export function DecisionButton({ readers, children, onDecide, ...button }: DecisionButtonProps): ReactNode {
  const [comment, setComment] = useState('');
  return (
    <ConfirmButton
      size="xs"
      {...button}
      onConfirm={() => onDecide(comment.trim() || undefined).then(() => setComment(''))}
    >
      {children}
      <Textarea
        label="Comment (optional)"
        description={readers}
        maxLength={1000}
        value={comment}
        onChange={(event) => setComment(event.currentTarget.value)}
      />
    </ConfirmButton>
  );
}
