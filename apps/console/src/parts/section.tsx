import { Alert, Box, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { Info, TriangleAlert } from 'lucide-react';
import { useId, type ReactNode } from 'react';

interface SectionProps {
  title?: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

/** A card. With a title, it is a region of that name. */
export function Section({ title, lead, actions, children }: SectionProps): ReactNode {
  const id = useId();
  return (
    <Paper component="section" aria-labelledby={title && id} withBorder p="md" miw={0}>
      <Stack gap="sm">
        {title && (
          <Group justify="space-between" align="flex-start" wrap="nowrap">
            <Box miw={0}>
              <Title order={2} id={id}>
                {title}
              </Title>
              {lead && <Text c="dimmed">{lead}</Text>}
            </Box>
            {actions && (
              <Group gap="xs" flex="none">
                {actions}
              </Group>
            )}
          </Group>
        )}
        {children}
      </Stack>
    </Paper>
  );
}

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
