import type { Distribution, Survey } from '@lockstep/model';
import { Box, Code, Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';

export function DeviceClients({ survey }: { survey: Survey | null }): ReactNode {
  return (
    <Section title="Clients">
      {survey ? <Scanned survey={survey} /> : <Text c="dimmed">Not known: no scan was reported.</Text>}
    </Section>
  );
}

function Scanned({ survey: { clients, sandbox, shadowedBy, outside } }: { survey: Survey }): ReactNode {
  return (
    <>
      {clients.length === 0 && (
        <Text c="dimmed">None was found. The locks are judged for a current client.</Text>
      )}
      {clients.map(({ path, version, user, stopped }, index) => (
        <Box key={index}>
          <Group gap="xs">
            <Text fw={600}>Claude Code {version ?? '(version unknown)'}</Text>
            {stopped && <StateBadge state="denied" label="Kept from starting" />}
          </Group>
          <Text size="xs" c="dimmed">
            {path}, for {user ?? 'everyone'}
          </Text>
        </Box>
      ))}
      <Stack gap={4}>
        {sandbox.state === 'available' && <StateBadge state="active" label="The sandbox can start" />}
        {sandbox.state === 'unknown' && <StateBadge state="unknown" label="Sandbox not checked" />}
        {'fix' in sandbox && <StateBadge state="unavailable" label="The sandbox cannot start" />}
        {'reason' in sandbox && <Text>{sandbox.reason}</Text>}
        {'fix' in sandbox && <Text>Fix: {sandbox.fix}</Text>}
      </Stack>
      {shadowedBy.length > 0 && <Title order={3}>Sources that outrank the policy</Title>}
      {shadowedBy.map(({ file, user }, index) => (
        <Text key={index} size="xs">
          {file}, for {user ?? 'everyone'}
        </Text>
      ))}
      {outside.length > 0 && (
        <Box component="details" fz="sm">
          <summary>Left outside the sandbox ({outside.length})</summary>
          <Text c="dimmed" size="xs" mt={6}>
            The policy names these, or only the person at the keyboard can set them. They break no lock.
          </Text>
          {outside.map(({ name, description }, index) => (
            <Text key={index} size="xs" mt={6}>
              <Code>{name}</Code> {description}
            </Text>
          ))}
        </Box>
      )}
    </>
  );
}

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
