import type { ExplainedHardening } from '@lockstep/protocol';
import { Box, Code, Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { count } from '../../parts/text.js';
import { valueText } from './outcomes.js';
import { Shortened } from './shortened.js';

/** What hardening adds to a draft (`draftRoutes.check`) or a revision (`draftRoutes.hardening`), and why. */
export function HardeningList({
  hardening: { level, additions },
}: {
  hardening: ExplainedHardening;
}): ReactNode {
  if (level === 'none')
    return <Text>Hardening is off: devices get the settings exactly as they are written.</Text>;
  if (additions.length === 0) return <Text>{`At the ${level} level, hardening has nothing to add.`}</Text>;
  const groups = new Map<string, typeof additions>();
  for (const addition of additions) {
    const key = JSON.stringify([addition.path, addition.why]);
    groups.set(key, [...(groups.get(key) ?? []), addition]);
  }
  return (
    <Stack gap="xs">
      <Text>{`At the ${level} level, devices get ${count(additions.length, 'value')} beyond what is written.`}</Text>
      <Shortened items={[...groups.values()]}>
        {(group) => (
          <Box style={{ overflowWrap: 'anywhere' }}>
            <Group gap={4}>
              <Text fw={600} mr={4}>
                {group[0]?.path.join('.')}
              </Text>
              {group.map(({ op, value }, index) => (
                <Code key={index}>{`${op === 'set' ? '=' : '+'} ${valueText(value)}`}</Code>
              ))}
            </Group>
            <Text c="dimmed">{group[0]?.why}</Text>
          </Box>
        )}
      </Shortened>
    </Stack>
  );
}
