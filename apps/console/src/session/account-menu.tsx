import { signInRoutes } from '@lockstep/protocol';
import { Avatar, Box, Group, Menu, Text, UnstyledButton, useMantineColorScheme } from '@mantine/core';
import { Check, ChevronsUpDown, LogOut, Moon, Sun, SunMoon } from 'lucide-react';
import type { ReactNode } from 'react';
import { useChange } from '../api/use-change.js';
import { useSession } from '../api/session.js';

const SCHEMES = [
  { scheme: 'light', label: 'Light', icon: Sun },
  { scheme: 'dark', label: 'Dark', icon: Moon },
  { scheme: 'auto', label: 'As the system', icon: SunMoon },
] as const;

export function AccountMenu(): ReactNode {
  const { name, roles, version } = useSession();
  const { colorScheme, setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const end = useChange(signInRoutes.end);
  return (
    <Menu position="top-start" width={200}>
      <Menu.Target>
        <UnstyledButton p={6} title="Account">
          <Group gap="xs" wrap="nowrap">
            <Avatar name={name} color="indigo" size={30} aria-hidden />
            <Box flex={1} miw={0}>
              <Text fw={600} truncate>
                {name}
              </Text>
              <Text size="xs" c="dimmed" truncate>
                {roles.join(', ')}
              </Text>
            </Box>
            <ChevronsUpDown size={14} />
          </Group>
        </UnstyledButton>
      </Menu.Target>
      <Menu.Dropdown>
        {SCHEMES.map(({ scheme, label, icon: Icon }) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={15} />}
            rightSection={scheme === colorScheme && <Check size={15} aria-label="chosen" />}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item
          leftSection={<LogOut size={15} />}
          onClick={() => end.mutate({}, { onSuccess: () => location.assign('/') })}
        >
          Sign out
        </Menu.Item>
        <Menu.Label>Lockstep {version}</Menu.Label>
      </Menu.Dropdown>
    </Menu>
  );
}
