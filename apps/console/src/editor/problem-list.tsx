import type { Problem } from '@lockstep/model';
import { Anchor, Box, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { StateBadge } from '../parts/state-badge.js';
import { Shortened } from '../policies/changes/shortened.js';

const LOOKS = {
  error: { state: 'failed', label: 'Error' },
  warning: { state: 'mixed', label: 'Warning' },
  note: { state: 'note', label: 'Note' },
};
const ORDER = Object.keys(LOOKS);

/** The gravest first. Without `onPick`, each names its file. */
export function ProblemList({
  problems,
  onPick,
}: {
  problems: Problem[];
  onPick?: (problem: Problem) => void;
}): ReactNode {
  return (
    <Shortened items={problems.toSorted((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity))}>
      {(problem) => (
        <Group gap="xs" wrap="nowrap" align="flex-start">
          <StateBadge {...LOOKS[problem.severity]} />
          <Box miw={0} style={{ overflowWrap: 'anywhere' }}>
            <Text>
              {onPick ? (
                <Anchor component="button" type="button" underline="always" onClick={() => onPick(problem)}>
                  {`Line ${problem.line}`}
                </Anchor>
              ) : (
                `${problem.file}, line ${problem.line}`
              )}
              : {problem.message}
            </Text>
            {problem.fix && <Text c="dimmed">{problem.fix}</Text>}
          </Box>
        </Group>
      )}
    </Shortened>
  );
}
