import type { Distribution } from '@lockstep/model';
import { Box, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';

export function DeviceWsl({ distributions }: { distributions: Distribution[] }): ReactNode {
  if (distributions.length === 0) return null;
  return (
    <Section
      title="WSL distributions"
      lead="This device’s verdict does not cover them. An agent inside one reports it as a device of its own."
    >
      {distributions.map(({ name, user, state, reason }, index) => (
        <Box key={index}>
          <Group gap="xs">
            <Text fw={600}>
              {name ?? 'Not listed'}, for {user}
            </Text>
            <StateBadge state={state} />
          </Group>
          <Text size="xs" c="dimmed">
            {reason}
          </Text>
        </Box>
      ))}
    </Section>
  );
}
