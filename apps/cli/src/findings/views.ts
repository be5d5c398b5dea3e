import type { CommonFinding } from '@lockstep/protocol';
import { effectOf, type Finding } from '@lockstep/model';
import { timeCell } from '@lockstep/reporting';
import { count, plain, state, style, table } from '@lockstep/terminal';

export function entryCell({ key, value }: Pick<Finding, 'key' | 'value'>): string {
  return value === undefined ? key : `${key} = ${JSON.stringify(value)}`;
}

/** One device's findings. Those that break a lock, or may, come first; unless `all`, the rest are a count for each file. */
export function findingSections(findings: readonly Finding[], all: boolean): string[] {
  const rest = findings.filter((finding) => !breaksLock(finding) && !finding.unread);
  const listed = [
    ...findings.filter(breaksLock),
    ...findings.filter(({ unread }) => unread),
    ...(all ? rest : []),
  ];
  return [listed.map(describe).join('\n'), all || rest.length === 0 ? '' : folded(rest)].filter(Boolean);
}

function breaksLock({ effect, lock }: Finding): boolean {
  return effect === 'widens' && lock !== null;
}

function describe(finding: Finding): string {
  const { user, file, lock, message, remedy, lastSeenAt } = finding;
  const what = breaksLock(finding) ? style.red(`breaks ${lock}`) : state(effectOf(finding));
  const age = lastSeenAt === undefined ? '' : ` (old: last seen ${plain(timeCell(lastSeenAt))})`;
  return [
    `${what}${age}: ${plain(user === null ? file : `${file} (${user})`)}`,
    ...[entryCell(finding), message].filter(Boolean).map((line) => `  ${plain(line)}`),
    ...(remedy ? [style.dim(`  Fix: ${plain(remedy)}`)] : []),
  ].join('\n');
}

function folded(findings: readonly Finding[]): string {
  const files = new Map<string, Record<Finding['effect'], number>>();
  for (const { file, effect } of findings) {
    const counts = files.get(file) ?? { widens: 0, blocked: 0, ignored: 0 };
    counts[effect] += 1;
    files.set(file, counts);
  }
  const rows = [...files].map(([file, { widens, blocked, ignored }]) => [file, widens, blocked, ignored]);
  const total = count(findings.length, 'finding breaks', 'findings break');
  return `${table(['file', 'widens', 'blocked', 'ignored'], rows)}\n${total} no lock. For details, add --all.`;
}

export function commonestTable(findings: readonly CommonFinding[]): string {
  return table(
    ['devices', 'people', 'effect', 'lock', 'finding'],
    findings.map((finding) => [
      finding.devices,
      finding.people,
      { state: finding.effect },
      finding.locks.join(', ') || '-',
      finding.key === '' ? `whole files, such as: ${finding.message}` : entryCell(finding),
    ]),
  );
}
