import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import logo from './logo.svg';

export function Brand(): ReactNode {
  return (
    <Group gap="xs">
      <img src={logo} alt="" width={28} height={28} />
      <Text span fw={700} size="lg">
        Lockstep
      </Text>
    </Group>
  );
}
