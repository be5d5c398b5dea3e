// Changes to a policy's `extensions`.
import { quoted, type ExtensionRules } from '@lockstep/model';
import { coversDomain, lineOf, parseDomainPattern } from '@lockstep/settings';
import type { Change } from '../../target.js';

const NONE: ExtensionRules = { confine: false };

export function* extensionChanges(
  old: ExtensionRules = NONE,
  next: ExtensionRules = NONE,
): Generator<Change> {
  if (old.confine !== next.confine) {
    const [direction, effect] = next.confine
      ? (['tightens', 'now run in the sandbox, and WebFetch follows the domain lock'] as const)
      : (['widens', 'now run outside the sandbox'] as const);
    const message = `Users' and projects' hooks, status lines and MCP servers ${effect}.`;
    yield { key: 'extensions.confine', direction, message, runsCode: !next.confine };
  }
  for (const [from, to, direction, can] of [
    [old, next, 'widens', 'can now'],
    [next, old, 'tightens', 'can no longer'],
  ] as const) {
    const known = new Set(from.unconfined?.map(lineOf));
    for (const command of (to.unconfined ?? []).filter((each) => !known.has(lineOf(each)))) {
      const message = `${quoted(lineOf(command))} ${can} run outside the sandbox.`;
      yield {
        key: 'extensions.unconfined',
        direction,
        entry: command,
        message,
        runsCode: direction === 'widens',
      };
    }
    const servers = new Map(from.mcpServers?.map((each) => [lineOf(each.command), each.allowedDomains]));
    for (const { command, allowedDomains } of to.mcpServers ?? []) {
      for (const entry of uncovered(allowedDomains, servers.get(lineOf(command)))) {
        const message = `The MCP server ${quoted(lineOf(command))} ${can} reach ${quoted(entry)}.`;
        yield { key: 'extensions.mcpServers', direction, entry, message };
      }
    }
    for (const entry of uncovered(to.webFetch, from.webFetch)) {
      const message = `WebFetch ${can} reach ${entry === '*' ? 'any host that its user allows' : quoted(entry)}.`;
      yield { key: 'extensions.webFetch', direction, entry, message };
    }
  }
}

function uncovered(hosts: readonly string[] = [], by: readonly string[] = []): string[] {
  const wider = by.flatMap((text) => parseDomainPattern(text) ?? []);
  return hosts.filter((text) => {
    const pattern = parseDomainPattern(text);
    return !pattern || !wider.some((outer) => coversDomain(outer, pattern));
  });
}
