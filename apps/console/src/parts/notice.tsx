import { Alert, Group, Text } from '@mantine/core';
import { Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

interface NoticeProps {
  /** It needs doing something about. */
  urgent?: boolean;
  action?: ReactNode;
  children: ReactNode;
}

/** One line above the editor. */
export function Notice({ urgent, action, children }: NoticeProps): ReactNode {
  const Icon = urgent ? TriangleAlert : Info;
  return (
    <Alert role={urgent ? 'alert' : 'note'} color={urgent ? 'orange' : 'blue'} py={8}>
      <Group wrap="nowrap" gap="sm">
        <Icon size={18} />
        <Text flex={1} miw={0}>
          {children}
        </Text>
        {action}
      </Group>
    </Alert>
  );
}
