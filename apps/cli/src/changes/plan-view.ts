import { TARGET_TITLES } from '@lockstep/model';
import {
  askedThrough,
  trafficGroups,
  trafficNotes,
  unlistedText,
  type Affected,
  type Concern,
  type Impact,
  type Move,
  type Plan,
  type StoppedOverride,
  type Traffic,
} from '@lockstep/protocol';
import { count, plain, style, table } from '@lockstep/terminal';
import { entryCell } from '../findings/views.js';
import { diffSections } from './diff-view.js';
import { formatProblems } from '../policy-files/problems.js';

export function planPage({ policies, removed, problems, conflicts, impact }: Plan): string {
  const overview = table(
    ['policy', 'outcome', 'base', 'revision', 'devices'],
    [
      ...policies.map(({ name, outcome, base, revision, devices }) => [
        name,
        { state: outcome },
        base,
        revision,
        devices,
      ]),
      ...removed.map(({ name, revision }) => [name, 'removed', revision, '-', 0]),
    ],
  );
  const lost = conflicts.map(({ message }) => style.yellow(plain(message)));
  return [formatProblems(problems), overview, ...lost, ...diffSections(policies), ...impactSections(impact)]
    .filter(Boolean)
    .join('\n\n');
}

function impactSections(impact: Impact): string[] {
  const { devices, reached, moves, overrides, extensions } = impact;
  return [
    `${reached.toLocaleString('en-US')} of ${count(devices, 'device')} would get a new revision.`,
    ...moves.map(moveSection),
    concernSection(impact.exempt, 'would become exempt'),
    concernSection(impact.refuseToStart, 'would have a client that refuses to start'),
    concernSection(impact.unavailable, 'would be without a working sandbox'),
    concernSection(impact.shadowed, 'would be shadowed'),
    impact.broken ? concernSection(impact.broken, 'would have a broken lock') : '',
    concernSection(impact.needNewerAgent, 'would need a newer agent'),
    overrides.total > 0 ? stoppedSettingsSection(overrides) : '',
    extensions.total > 0 ? extensionsSection(extensions) : '',
    concernSection(impact.notKnown, 'cannot be fully foreseen'),
    unlistedText(extensions),
    ...trafficSections(impact.traffic),
  ];
}

function section(heading: string, rows: string[][], total: number): string {
  const more = total > rows.length ? [`  and ${(total - rows.length).toLocaleString('en-US')} more`] : [];
  return [`${style.bold(plain(heading))}:`, table(null, rows, '  '), ...more].join('\n');
}

function moveSection({ from, to, devices, examples }: Move): string {
  const target = to ?? 'no policy, keeping what is installed';
  const rows = examples.map(({ id, hostname }) => [id.slice(0, 8), hostname]);
  return section(
    `${count(devices, 'device')} would move from ${from ?? 'no policy'} to ${target}`,
    rows,
    devices,
  );
}

function concernSection({ devices, examples }: Concern, what: string): string {
  const rows = examples.map(({ id, hostname, reason }) => [id.slice(0, 8), hostname, reason]);
  return devices > 0 ? section(`${count(devices, 'device')} ${what}`, rows, devices) : '';
}

export function whom({ people, devices }: Omit<Affected, 'examples'>): string {
  return `${count(people, 'person', 'people')} on ${count(devices, 'device')}`;
}

function examplesCell({ examples }: { examples: { user: string | null; hostname: string }[] }): string {
  return [...new Set(examples.map(({ user, hostname }) => `${user}@${hostname}`))].join(', ');
}

export function trafficSections(traffic: Traffic): string[] {
  const groups = trafficGroups(traffic).map(({ heading, commonest, total }) =>
    section(
      heading,
      commonest.map((host) => [host.target, askedThrough(host), whom(host), examplesCell(host)]),
      total,
    ),
  );
  return [...groups, trafficNotes(traffic).map(plain).join('\n')].filter(Boolean);
}

export function extensionsSection(extensions: Impact['extensions']): string {
  const { total, commonest } = extensions;
  const rows = commonest.map((each) => [each.to, each.kind, each.name, whom(each), examplesCell(each)]);
  return section(
    `${count(total, 'extension')} would be newly confined or blocked, for ${whom(extensions)}`,
    rows,
    total,
  );
}

export function stoppedSettingsSection({ total, devices, people, commonest }: Impact['overrides']): string {
  const rows = commonest.map((setting) => [stoppedCell(setting), whom(setting), examplesCell(setting)]);
  return section(
    `${count(total, 'local setting')} would stop working, for ${whom({ people, devices })}`,
    rows,
    total,
  );
}

export function stoppedCell({
  key,
  value,
  target,
}: Pick<StoppedOverride, 'key' | 'value' | 'target'>): string {
  return (target ? `${TARGET_TITLES[target]}: ` : '') + entryCell({ key, value });
}
