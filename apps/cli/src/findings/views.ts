import type { OverridePerson, OverrideTotal } from '@lockstep/protocol';
import {
  breaksLock,
  countFindings,
  effectOf,
  filesLabel,
  groupFindings,
  otherFileLines,
  type Finding,
  type FindingGroup,
} from '@lockstep/model';
import { timeCell } from '@lockstep/reporting';
import { count, plain, state, style, table, type Cell } from '@lockstep/terminal';

export function entryCell({ key, value }: Pick<Finding, 'key' | 'value'>): string {
  return value === undefined ? key : `${key} = ${JSON.stringify(value)}`;
}

/** One device's findings. Those that break a lock, or may, come first; unless `all`, the rest are a count for each file. */
export function findingSections(findings: readonly Finding[], all: boolean): string[] {
  const groups = groupFindings(findings);
  const rest = groups.filter((finding) => !breaksLock(finding) && !finding.unread);
  const listed = [
    ...groups.filter(breaksLock),
    ...groups.filter(({ unread }) => unread),
    ...(all ? rest : []),
  ];
  return [
    listed.map((group) => describe(group, all)).join('\n'),
    all || rest.length === 0 ? '' : folded(rest),
  ].filter(Boolean);
}

function describe(finding: FindingGroup, all: boolean): string {
  const { user, file, lock, message, remedy, lastSeenAt } = finding;
  const what = breaksLock(finding) ? style.red(`breaks ${lock}`) : state(effectOf(finding));
  const age = lastSeenAt === undefined ? '' : ` (old: last seen ${plain(timeCell(lastSeenAt))})`;
  return [
    `${what}${age}: ${plain(user === null ? file : `${file} (${user})`)}`,
    ...[entryCell(finding), message, ...otherFileLines(finding, all)]
      .filter(Boolean)
      .map((line) => `  ${plain(line)}`),
    ...(remedy ? [style.dim(`  Fix: ${plain(remedy)}`)] : []),
  ].join('\n');
}

function folded(groups: readonly FindingGroup[]): string {
  const files = new Map<string, Record<Finding['effect'], number>>();
  for (const group of groups) {
    const file = filesLabel(group);
    const counts = files.get(file) ?? { widens: 0, blocked: 0, ignored: 0 };
    counts[group.effect] += 1;
    files.set(file, counts);
  }
  const rows = [...files].map(([file, { widens, blocked, ignored }]) => [file, widens, blocked, ignored]);
  const total = count(countFindings(groups), 'finding breaks', 'findings break');
  return `${table(['file', 'widens', 'blocked', 'ignored'], rows)}\n${total} no lock. For details, add --all.`;
}

/** Each override's first row has its totals and its worst effect. */
export function overridesTable(overrides: readonly OverrideTotal[]): string {
  const rows = overrides.flatMap((override): Cell[][] => {
    const { id, devices, people, names, outcomes, key, message } = override;
    const details = [
      outcomes.length > 1 && outcomes.map((each) => `${outcomeText(each)} on ${each.devices}`).join('; '),
      people > 0 &&
        `${names.join(', ')}${people > names.length ? ` and ${people - names.length} more` : ''} (--people ${id})`,
    ];
    return [
      [
        devices,
        people,
        { state: override.effect },
        outcomes[0]?.locks.join(', ') || '-',
        key === '' ? `whole files, such as: ${message}` : entryCell(override),
      ],
      ...details.flatMap((line) => (line ? [['', '', '', '', `  ${line}`]] : [])),
    ];
  });
  return table(['devices', 'people', 'at worst', 'lock', 'finding'], rows);
}

export function peopleTable(people: readonly OverridePerson[]): string {
  return table(
    ['person', 'devices', 'at worst', 'such as on', 'file'],
    people.map((person) => [
      person.user,
      person.devices,
      outcomeText(person),
      person.device.hostname,
      person.file,
    ]),
  );
}

function outcomeText({ outcome, locks }: Pick<OverridePerson, 'outcome' | 'locks'>): string {
  return outcome === 'breaks' ? `breaks ${locks.join(', ')}` : outcome;
}
