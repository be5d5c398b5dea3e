import type { LeadingFinding } from '@lockstep/protocol';
import { Box, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { EffectBadge, entryText } from '../findings/finding-parts.js';
import { count } from '../parts/text.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { fleetPath } from './figures.js';
import { LinkRow, SeeAll } from './card-parts.js';

export function LeadingFindings({ findings }: { findings: LeadingFinding[] }): ReactNode {
  return (
    <Section title="Commonest findings" actions={<SeeAll to="/findings">All findings</SeeAll>}>
      <Stack gap={0}>
        {findings.length === 0 && <Text c="dimmed">No device has reported a finding.</Text>}
        {findings.map((finding) => {
          const [what, where] = linesOf(finding);
          return (
            <LinkRow key={finding.id} to={fleetPath({ finding: finding.id })}>
              <Box miw={0} style={{ overflowWrap: 'anywhere' }}>
                <Text fw={600} lineClamp={2} title={what}>
                  {what}
                </Text>
                <Text size="xs" c="dimmed" lineClamp={2} title={where}>
                  {where}
                </Text>
              </Box>
              <Stack gap={2} align="flex-end" flex="none">
                <Text>{count(finding.devices, 'device')}</Text>
                {/* The overview does not count which locks it breaks, and a plain "Widens" means none. */}
                {finding.effect === 'widens' ? (
                  <StateBadge state="widens" label="Takes effect" />
                ) : (
                  <EffectBadge effect={finding.effect} locks={[]} />
                )}
              </Stack>
            </LinkRow>
          );
        })}
      </Stack>
    </Section>
  );
}

/** A list's entry speaks for itself; a switch or a secret needs its key. */
function linesOf({ key, value, message }: LeadingFinding): [string, string] {
  if (typeof value === 'string' && value !== '') return [value, key];
  if (key === '') return ['A whole settings file', message];
  return [entryText({ key, value }), message];
}
