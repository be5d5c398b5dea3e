import type { Extension } from '@lockstep/model';
import { Code, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { createSearchParams } from 'react-router';
import { StateBadge } from '../parts/state-badge.js';
import { visible } from '../parts/text.js';

export const KIND_LABELS = new Map([
  ['mcp', 'MCP server'],
  ['hook', 'Hook'],
  ['plugin', 'Plugin'],
  ['skill', 'Skill'],
  ['lsp', 'Language server'],
  ['status-line', 'Status line'],
  ['monitor', 'Monitor'],
  ['helper', 'Helper'],
]);

/** A newer agent may know more kinds. */
export const kindLabel = (kind: string): string => KIND_LABELS.get(kind) ?? visible(kind);

type Named = Pick<Extension, 'kind' | 'name'>;

/** The page of who has it. A name can hold any character, so it is never part of the path. */
export function holdersPath({ kind, name }: Named, filters: Record<string, string | string[]> = {}): string {
  return `/extensions/holders?${createSearchParams({ ...filters, kind, name }).toString()}`;
}

export function ExtensionName({ kind, name }: Named): ReactNode {
  return (
    <>
      <Code style={{ overflowWrap: 'anywhere' }}>{visible(name)}</Code>
      <Text size="xs" c="dimmed" style={{ overflowWrap: 'anywhere' }}>
        {kindLabel(kind)}
      </Text>
    </>
  );
}

export function ExtensionBadge({
  state,
  permitted,
}: Pick<Extension, 'state'> & { permitted?: boolean }): ReactNode {
  if (state === 'confined') return <StateBadge state="held" label="Confined" />;
  if (state === 'blocked') return <StateBadge state="denied" label="Blocked" />;
  return permitted ? (
    <StateBadge state="exempt" label="Unconfined, permitted" />
  ) : (
    <StateBadge state="broken" label="Unconfined" />
  );
}

/** Where it is declared, and what it starts. */
export function ExtensionOrigin({
  file,
  scope,
  program,
}: Pick<Extension, 'file' | 'scope' | 'program'>): ReactNode {
  return (
    <>
      <Text ff="monospace" size="xs" style={{ overflowWrap: 'anywhere' }}>
        {visible(file)}
      </Text>
      <Text size="xs" c="dimmed" style={{ overflowWrap: 'anywhere' }}>
        {visible(`${scope} scope${program ? ` · ${program}` : ''}`)}
      </Text>
    </>
  );
}
