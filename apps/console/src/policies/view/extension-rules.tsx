import type { ExtensionRules as Rules } from '@lockstep/model';
import { lineOf } from '@lockstep/settings';
import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../../parts/section.js';
import { StateBadge } from '../../parts/state-badge.js';
import { Entries } from './locks.js';

/** What a revision does with hooks, MCP servers and WebFetch. */
export function ExtensionRules({ rules }: { rules: Rules | undefined }): ReactNode {
  const { confine = false, mcpServers = [], unconfined = [], webFetch } = rules ?? {};
  return (
    <Section
      title="Extensions"
      actions={<StateBadge state={confine ? 'on' : 'off'} label={confine ? 'Confined' : 'Not confined'} />}
    >
      <Text>
        {confine
          ? "Users' and projects' hooks, status lines and MCP servers run in the sandbox. Under the domain lock, WebFetch is held to the allowed hosts too."
          : "Nothing confines users' and projects' hooks and MCP servers, so each one that the client would start breaks a lock."}
        {!rules && ' A hardened policy with the sandbox on confines them once it is published again.'}
      </Text>
      {mcpServers.map(({ command, allowedDomains }, index) => (
        <Entries key={index} title={`More hosts for ${lineOf(command)}`} value={allowedDomains} />
      ))}
      <Entries
        title="Command lines that run outside the sandbox"
        none={confine ? 'None' : undefined}
        value={unconfined.map(lineOf)}
      />
      <Entries title="More hosts for WebFetch" value={webFetch} />
    </Section>
  );
}
