import { extensionRank } from '@lockstep/protocol';
import type { Survey } from '@lockstep/model';
import { Anchor, Button, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { ExtensionBadge, ExtensionOrigin, holdersPath, kindLabel } from '../extensions/extension-parts.js';
import { count, visible } from '../parts/text.js';
import { DataTable } from '../parts/data-table.js';
import { Section } from '../parts/section.js';

const SHOWN = 8;

export function DeviceExtensions({ survey }: { survey: Survey | null }): ReactNode {
  const [all, { toggle }] = useDisclosure();
  if (!survey?.extensions) {
    return (
      <Section title="Extensions">
        <Text c="dimmed">
          {survey
            ? 'Not known: its agent does not list them. Upgrade the agent.'
            : 'Not known: no scan was reported.'}
        </Text>
      </Section>
    );
  }
  const { omittedExtensions: omitted = 0 } = survey;
  const extensions = survey.extensions.toSorted((a, b) => extensionRank(a) - extensionRank(b));
  return (
    <Section
      title="Extensions"
      lead={omitted > 0 && `${count(omitted, 'more extension')} did not fit in the report.`}
    >
      <DataTable
        label="Its extensions"
        rows={all ? extensions : extensions.slice(0, SHOWN)}
        keyOf={(_, index) => index}
        empty={omitted <= 0 && <Text c="dimmed">The scan found no hook, MCP server, plugin or skill.</Text>}
        columns={[
          {
            title: 'Extension',
            cell: (extension) => (
              <>
                <Anchor component={Link} to={holdersPath(extension)} style={{ overflowWrap: 'anywhere' }}>
                  {visible(extension.name) || '(no name)'}
                </Anchor>{' '}
                <Text
                  span
                  size="xs"
                  c="dimmed"
                >{`${kindLabel(extension.kind)}, for ${visible(extension.user)}`}</Text>
                <ExtensionOrigin {...extension} />
              </>
            ),
          },
          { title: 'State', width: 190, cell: (extension) => <ExtensionBadge {...extension} /> },
        ]}
      />
      {extensions.length > SHOWN && (
        <Button variant="subtle" size="compact-sm" w="fit-content" aria-expanded={all} onClick={toggle}>
          {all ? 'Show fewer' : `Show ${count(extensions.length - SHOWN)} more`}
        </Button>
      )}
    </Section>
  );
}
