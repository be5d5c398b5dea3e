import { AppShell, Box, Burger, Button, Group, Loader, NavLink, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import {
  Activity,
  FileLock2,
  Gauge,
  Laptop,
  ListChecks,
  Puzzle,
  Rocket,
  ScrollText,
  Settings,
  SlidersHorizontal,
} from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Link, Outlet, ScrollRestoration, useLocation, useNavigation } from 'react-router';
import { AccountMenu } from '../session/account-menu.js';
import { Brand } from '../parts/brand.js';
import classes from './frame.module.css';

const AREAS = [
  { to: '/', label: 'Overview', icon: Gauge },
  { to: '/devices', label: 'Devices', icon: Laptop },
  { to: '/activity', label: 'Activity', icon: Activity },
  { to: '/findings', label: 'Findings', icon: SlidersHorizontal },
  { to: '/extensions', label: 'Extensions', icon: Puzzle },
  { to: '/policies', label: 'Policies', icon: FileLock2 },
  { to: '/rollouts', label: 'Rollouts', icon: Rocket },
  { to: '/approvals', label: 'Approvals', icon: ListChecks },
  { to: '/audit', label: 'Audit', icon: ScrollText },
  { to: '/settings', label: 'Settings', icon: Settings },
];

/** What surrounds every page. */
export function Frame(): ReactNode {
  const { pathname } = useLocation();
  const [open, { toggle, close }] = useDisclosure();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  useEffect(() => {
    // A new page takes the focus, as it would after a full load.
    if (shown.current !== pathname) main.current?.focus({ preventScroll: true });
    shown.current = pathname;
  }, [pathname]);
  const coming = useNavigation().location?.pathname.split('/')[1];
  const area = `/${pathname.split('/')[1]}`;

  return (
    <AppShell
      header={{ height: { base: 52, sm: 0 } }}
      navbar={{ width: 200, breakpoint: 'sm', collapsed: { mobile: !open } }}
      padding="lg"
    >
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="md">
          <Burger opened={open} onClick={toggle} size="sm" aria-label="Menu" />
          <Brand />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="sm" aria-label="Main">
        <Button className={classes.skip} onClick={() => main.current?.focus()}>
          Skip to the page
        </Button>
        <Box px="xs" pt={6} pb="md" visibleFrom="sm">
          <Brand />
        </Box>
        <Stack gap={2} flex={1}>
          {AREAS.map(({ to, label, icon: Icon }) => (
            <NavLink
              key={to}
              component={Link}
              to={to}
              label={label}
              leftSection={<Icon size={17} />}
              rightSection={coming !== undefined && to === `/${coming}` && <Loader size={14} aria-hidden />}
              active={to === area}
              aria-current={to === area ? 'page' : undefined}
              className={classes.link}
              onClick={close}
            />
          ))}
        </Stack>
        <AccountMenu />
      </AppShell.Navbar>
      <AppShell.Main ref={main} tabIndex={-1} className={classes.main}>
        <Outlet />
      </AppShell.Main>
      <ScrollRestoration getKey={(place) => place.pathname} />
    </AppShell>
  );
}
