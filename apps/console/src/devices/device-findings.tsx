import type { DeviceDetail } from '@lockstep/protocol';
import {
  breaksLock,
  countFindings,
  effectOf,
  groupFindings,
  type Finding,
  type FindingGroup,
} from '@lockstep/model';
import { Box, Button, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { CircleHelp, Laptop, SearchCheck, User } from 'lucide-react';
import type { ReactNode } from 'react';
import { EffectBadge, FindingEntry } from '../findings/finding-parts.js';
import { count } from '../parts/text.js';
import { Empty } from '../parts/loaded.js';
import { Facts } from '../parts/facts.js';
import { Section } from '../parts/section.js';
import { StateBadge } from '../parts/state-badge.js';
import { Time } from '../parts/time.js';

/** How many of an account's findings show before the rest are asked for. Those that break a lock always do. */
const SHOWN = 3;
const SHOWN_FILES = 3;

const rank = (finding: Finding): number =>
  breaksLock(finding) ? -1 : ['not-read', 'widens', 'blocked', 'ignored'].indexOf(effectOf(finding));

export function DeviceFindings({ device }: { device: DeviceDetail }): ReactNode {
  const { survey, reportedAt } = device;
  const findings = groupFindings(device.findings).toSorted((a, b) => rank(a) - rank(b));
  const users = [...new Set(findings.map(({ user }) => user))];
  const lead = survey && (
    <>
      Local settings in {count(survey.accounts, 'account')} and {count(survey.projects, 'project')}, as
      reported <Time at={reportedAt} />.
      {survey.omittedFindings > 0 &&
        ` ${count(survey.omittedFindings, 'more finding')} did not fit in the report.`}
    </>
  );
  return (
    <Section title="Findings" lead={lead}>
      {users.map((user) => (
        <AccountFindings
          key={user ?? ''}
          user={user}
          findings={findings.filter((each) => each.user === user)}
        />
      ))}
      {users.length === 0 &&
        (survey ? (
          <Empty icon={SearchCheck} title="The scan has no findings" />
        ) : (
          <Empty icon={CircleHelp} title="No scan was reported">
            Nothing is known about the local settings on this device.
          </Empty>
        ))}
    </Section>
  );
}

function AccountFindings({ user, findings }: { user: string | null; findings: FindingGroup[] }): ReactNode {
  const [all, { toggle }] = useDisclosure();
  const first = Math.max(SHOWN, findings.filter(breaksLock).length);
  const Icon = user === null ? Laptop : User;
  return (
    <Stack gap="xs">
      <Group gap={6}>
        <Icon size={16} />
        <Title order={3} miw={0}>
          {user ?? 'The whole device'}
        </Title>
        <Text c="dimmed">{count(countFindings(findings), 'finding')}</Text>
      </Group>
      {(all ? findings : findings.slice(0, first)).map((finding, index) => (
        <FindingCard key={index} finding={finding} />
      ))}
      {findings.length > first && (
        <Button variant="subtle" size="compact-sm" w="fit-content" aria-expanded={all} onClick={toggle}>
          {all ? 'Show fewer' : `Show ${countFindings(findings.slice(first))} more, breaking no lock`}
        </Button>
      )}
    </Stack>
  );
}

function OtherFiles({ files }: { files: string[] }): ReactNode {
  const [all, { toggle }] = useDisclosure();
  return (
    <>
      {(all ? files : files.slice(0, SHOWN_FILES)).map((file, index) => (
        <Box key={index} ff="monospace" fz="xs">
          {file}
        </Box>
      ))}
      {files.length > SHOWN_FILES && (
        <Button variant="subtle" size="compact-sm" aria-expanded={all} onClick={toggle}>
          {all ? 'Show fewer files' : `Show ${count(files.length - SHOWN_FILES, 'more file')}`}
        </Button>
      )}
    </>
  );
}

function FindingCard({ finding }: { finding: FindingGroup }): ReactNode {
  const { lock, message, file, otherFiles, scope, remedy, lastSeenAt } = finding;
  return (
    <Paper withBorder p="sm">
      <Group gap="xs" mb={6}>
        <EffectBadge effect={effectOf(finding)} locks={lock ? [lock] : []} />
        {lastSeenAt && <StateBadge state="pending" label="Old" />}
        <FindingEntry finding={finding} />
      </Group>
      <Text mb={6}>{message}</Text>
      <Facts
        facts={{
          File: (
            <>
              <Box component="span" ff="monospace" fz="xs">
                {file}
              </Box>{' '}
              <Text span c="dimmed" size="xs">
                ({scope} scope)
              </Text>
            </>
          ),
          'Also in': otherFiles && <OtherFiles files={otherFiles} />,
          'Last seen': lastSeenAt && <Time at={lastSeenAt} />,
          Fix: remedy,
        }}
      />
    </Paper>
  );
}
