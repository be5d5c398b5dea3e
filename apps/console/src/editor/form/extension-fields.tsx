import { valueAt, type KeyPath } from '@lockstep/editing';
import type { Json } from '@lockstep/model';
import { lineOf, wordsOf } from '@lockstep/settings';
import { Switch, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Section } from '../../parts/section.js';
import { isOn, textOf, textsOf } from '../text/policy-text.js';
import { errorAt, type FormModel } from './fields.js';
import { ListField } from './list-field.js';

const HOSTS = /[\s,]+/;
const NOT_PLAIN = "Give one program and its arguments. For pipes or variables, write sh -c 'LINE'.";

/** A command line is written as one text, or as a list of its words. */
const commandText = (command: Json | undefined): string =>
  Array.isArray(command) ? lineOf(textsOf(command)) : textOf(command);

/** The policy's `extensions`. */
export function ExtensionFields({ model }: { model: FormModel }): ReactNode {
  const { policy, check, edit } = model;
  const itemsAt = (path: KeyPath): Json[] => {
    const items = valueAt(policy, path);
    return Array.isArray(items) ? items : [];
  };
  /** The parts of a list's field that every list shares. */
  const list = (
    path: KeyPath,
    itemFor: (entry: string) => Json,
  ): Pick<Parameters<typeof ListField>[0], 'error' | 'onAdd' | 'onRemove'> => ({
    error: errorAt(model, path),
    onAdd: (entries) => edit(...entries.map((entry) => ({ path, append: itemFor(entry) }))),
    onRemove: (removeAt) => edit({ path, removeAt }),
  });
  const commands = (path: KeyPath, itemFor: (line: string) => Json): ReturnType<typeof list> => {
    const field = list(path, itemFor);
    return { ...field, onAdd: (lines) => (lines.every(wordsOf) ? field.onAdd(lines) : NOT_PLAIN) };
  };
  const parent = check?.parent?.extensions;
  const inherited = (key: string, entries: string[] = []): { from: string; entries: string[] } => ({
    from: check?.parent?.name ?? '',
    entries: textsOf(policy.replace).includes(`extensions.${key}`) ? [] : entries,
  });
  const [confine, servers, unconfined, webFetch] = [
    ['extensions', 'confine'],
    ['extensions', 'mcpServers'],
    ['extensions', 'unconfined'],
    ['extensions', 'webFetch'],
  ] as const;
  const written = valueAt(policy, confine) ?? undefined;
  // Left out, it follows the parent and the hardening, which the server works out. A draft with errors has no answer.
  const unwritten = check?.resolved
    ? check.resolved.extensions?.confine === true
    : (parent?.confine ?? policy.hardening !== 'none');
  const confines = written === undefined ? unwritten : isOn(written);
  const lines = itemsAt(servers).map((server) => commandText(valueAt(server, ['command'])));
  return (
    <Section title="Extensions">
      <Switch
        aria-label="Confine extensions"
        label="Hooks, status lines and MCP servers run in the sandbox."
        description={written === undefined && 'As its hardening or its parent has it'}
        error={errorAt(model, confine)}
        checked={confines}
        onChange={(event) => edit({ path: confine, set: event.target.checked })}
      />
      {!confines && (
        <Text size="xs" c="dimmed">
          Each hook or MCP server that the client would start then breaks a lock.
        </Text>
      )}
      <ListField
        label="MCP servers that reach more"
        description="By exact command line. Each gets a list of its own below."
        sample="npx -y tracker-mcp@2.1.0"
        entries={lines}
        inherited={inherited(
          'mcpServers',
          parent?.mcpServers?.map(
            ({ command, allowedDomains }) => `${lineOf(command)} (${allowedDomains.join(' ')})`,
          ),
        )}
        {...commands(servers, (command) => ({ command, allowedDomains: [] }))}
      />
      {lines.map((line, index) => (
        <ListField
          key={`${index} ${line}`}
          label={`Hosts for ${line}`}
          sample="tracker.example.com"
          separator={HOSTS}
          entries={textsOf(itemsAt([...servers, index, 'allowedDomains']))}
          {...list([...servers, index, 'allowedDomains'], String)}
        />
      ))}
      <ListField
        label="Left unconfined"
        description="Exact command lines that run outside the sandbox."
        sample="/usr/local/bin/notify-done"
        entries={itemsAt(unconfined).map(commandText)}
        inherited={inherited('unconfined', parent?.unconfined?.map(lineOf))}
        {...commands(unconfined, String)}
      />
      <ListField
        label="More hosts for WebFetch"
        description="With *, WebFetch is left to the client's prompts."
        sample="docs.example.com"
        separator={HOSTS}
        entries={textsOf(itemsAt(webFetch))}
        inherited={inherited('webFetch', parent?.webFetch)}
        {...list(webFetch, String)}
      />
    </Section>
  );
}
