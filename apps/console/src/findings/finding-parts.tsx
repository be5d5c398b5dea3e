import type { effectOf, Finding, LockName } from '@lockstep/model';
import { Code, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { StateBadge } from '../parts/state-badge.js';
import { LOCK_LABELS } from '../parts/states.js';
import { visible } from '../parts/text.js';

type Entry = Pick<Finding, 'key' | 'value'>;

export function entryText({ key, value }: Entry): string {
  if (key === '') return 'A whole file';
  return visible(value === undefined ? key : `${key} = ${JSON.stringify(value)}`);
}

export function FindingEntry({ finding }: { finding: Entry }): ReactNode {
  if (finding.key === '')
    return (
      <Text span fw={600}>
        {entryText(finding)}
      </Text>
    );
  return <Code style={{ overflowWrap: 'anywhere' }}>{entryText(finding)}</Code>;
}

interface EffectBadgeProps {
  effect: ReturnType<typeof effectOf>;
  /** Those that it breaks, or that neutralise it. */
  locks: readonly LockName[];
}

export function EffectBadge({ effect, locks: [first, ...others] }: EffectBadgeProps): ReactNode {
  if (effect === 'not-read') return <StateBadge state="unknown" label="Not read" />;
  if (effect === 'ignored') return <StateBadge state="ignored" />;
  if (effect === 'blocked') return <StateBadge state="held" label="Blocked" />;
  if (!first) return <StateBadge state="widens" />;
  const what = others.length > 0 ? `${others.length + 1} locks` : LOCK_LABELS[first].toLowerCase();
  return <StateBadge state="broken" label={`Breaks ${what}`} />;
}
