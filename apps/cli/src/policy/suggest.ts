import {
  ApiError,
  coverageText,
  policyRoutes,
  suggestionRoutes,
  type HostSuggestions,
  type MonitorResult,
} from '@lockstep/protocol';
import { policyCell } from '@lockstep/reporting';
import { answer, count, plain, style, table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { quote } from 'shell-quote';
import { coverage, monitorResult, TIMEOUT_MS, withLimit } from '../rollouts/monitor.js';
import {
  aboutText,
  merged,
  suggestionsFor,
  suggestionsYaml,
  type Suggestion,
} from '../rollouts/suggestions.js';
import { connect } from '../session/connect.js';
import { writeEntries, type Written } from './write-entries.js';

const DEFAULT_LIMIT = 100;

export function addSuggestCommand(policy: Command): void {
  withLimit(policy.command('suggest'))
    .description(
      "draft entries, as YAML, for the hosts that a policy's devices asked for and the settings that monitoring stops",
    )
    .argument('<name>')
    .option('--write <path>', "add those with no risk to the policy's file; a folder is searched for it")
    .action(suggest);
}

async function suggest(
  name: string,
  { limit, write }: { limit?: number; write?: string },
  command: Command,
): Promise<void> {
  const client = connect();
  const hosts = await client.call(
    suggestionRoutes.list,
    { params: { name }, query: { limit } },
    { timeoutMs: TIMEOUT_MS },
  );
  const monitor = await monitorResult(name, limit).catch(unlessNotFound);
  const stopped = monitor?.stopped.commonest ?? [];
  const shown =
    stopped.length > 0 &&
    (await client.call(policyRoutes.show, { params: { name }, query: { revision: hosts.policy.revision } }));
  const all = merged(hosts.entries, shown ? suggestionsFor(stopped, shown.content, hosts.dismissed) : []);
  const suggestions = all.slice(0, limit ?? DEFAULT_LIMIT);
  const unsent = hosts.total - hosts.entries.length + (monitor?.stopped.total ?? 0) - stopped.length;
  const omitted = unsent + all.length - suggestions.length;

  const preface = prefaceOf(hosts, monitor, omitted);
  const take = suggestions.some(({ risk }) => risk === null)
    ? [`To add those that are not commented out to its file: lockstep policy suggest ${name} --write PATH`]
    : [];
  const yaml = suggestionsYaml(suggestions, [...preface, ...take], monitor?.extensions);
  const value = {
    policy: hosts.policy,
    compares: monitor?.compares ?? 'traffic',
    devices: monitor?.devices ?? { total: hosts.coverage.devices, reported: 0, incomplete: 0 },
    coverage: hosts.coverage,
    suggestions,
    omitted,
    extensions: monitor?.extensions,
    yaml,
  };
  if (write === undefined) return answer(command, value, () => yaml);
  const written = writeEntries(write, name, suggestions);
  answer(command, { ...value, written }, () =>
    [preface.map(plain).join('\n'), ...writtenSections(written, suggestions), nextSteps(write, hosts)].join(
      '\n\n',
    ),
  );
}

function unlessNotFound(error: unknown): null {
  if (error instanceof ApiError && error.code === 'not-found') return null;
  throw error;
}

function prefaceOf(hosts: HostSuggestions, monitor: MonitorResult | null, omitted: number): string[] {
  const { policy, descendants } = hosts;
  return [
    `Drafted for ${policyCell(policy)} from the hosts that its devices asked for.`,
    ...(hosts.coverage.devices > 0
      ? coverageText(hosts.coverage)
      : ['No device has this policy, so no traffic was seen.']),
    ...(descendants.length > 0
      ? [`Devices of the policies that extend it are left out. Ask for each: ${descendants.join(', ')}.`]
      : []),
    ...(monitor
      ? ['It is monitored, so the settings that it would stop are drafted too.', ...coverage(monitor)]
      : []),
    ...(omitted > 0 ? [`${omitted} rarer ones are left out: raise --limit.`] : []),
  ];
}

function writtenSections({ file, added, unplaced }: Written, suggestions: readonly Suggestion[]): string[] {
  const section = (heading: string, entries: readonly Suggestion[]): string[] => {
    const rows = entries.map((each) => [each.key, JSON.stringify(each.value) ?? '', aboutText(each)]);
    return rows.length > 0 ? [`${style.bold(plain(heading))}\n${table(null, rows, '  ')}`] : [];
  };
  const risky = suggestions.filter(({ risk }) => risk !== null);
  return [
    ...(added.length === 0 ? [plain(`There is nothing to add to ${file}.`)] : []),
    ...section(`Added ${count(added.length, 'entry', 'entries')} to ${file}:`, added),
    ...section('Left out, because a bare settings file has no place for them:', unplaced),
    ...section('Left out, for you to judge:', risky),
  ];
}

function nextSteps(path: string, { learns }: HostSuggestions): string {
  return [
    `Nothing was published. Review the file${learns ? '. To enforce it, remove learn: true from it or from its parent' : ''}. Then:`,
    `  lockstep policy plan ${quote([path])}`,
  ]
    .map(plain)
    .join('\n');
}
