import { Box, Text } from '@mantine/core';
import { diffComm } from 'node-diff3';
import { useMemo, type ReactNode } from 'react';
import { count } from '../../parts/text.js';

const CONTEXT = 3;
const TINTS = { '+': 'var(--mantine-color-teal-light)', '-': 'var(--mantine-color-red-light)' };

type Line = { sign: '+' | '-' | ' '; text: string } | { skipped: number };

function linesOf(before: string, after: string): Line[] {
  const signed = (sign: '+' | '-' | ' ', texts: string[] = []): Line[] =>
    texts.map((text) => ({ sign, text }));
  const split = (text: string): string[] => text.replace(/\r?\n$/, '').split(/\r?\n/);
  return diffComm(split(before), split(after)).flatMap(({ common, buffer1, buffer2 }, index, all) => {
    if (!common) return [...signed('-', buffer1), ...signed('+', buffer2)];
    const [head, tail] = [index > 0 ? CONTEXT : 0, index < all.length - 1 ? CONTEXT : 0];
    const skipped = common.length - head - tail;
    if (skipped < 2) return signed(' ', common);
    return [...signed(' ', common.slice(0, head)), { skipped }, ...signed(' ', common.slice(head + skipped))];
  });
}

/** Two sources line by line, with long unchanged stretches folded. */
export function TextDiff({ before, after }: { before: string; after: string }): ReactNode {
  const lines = useMemo(() => linesOf(before, after), [before, after]);
  if (before === after) return <Text>The text is the same.</Text>;
  return (
    <Box ff="monospace" fz="xs" lh={1.7} style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }}>
      {lines.map((line, index) =>
        'skipped' in line ? (
          <Box key={index} px="xs" c="dimmed">
            ⋯ {count(line.skipped, 'unchanged line')}
          </Box>
        ) : (
          <Box key={index} px="xs" bg={line.sign === ' ' ? undefined : TINTS[line.sign]}>
            {line.sign} {line.text}
          </Box>
        ),
      )}
    </Box>
  );
}
