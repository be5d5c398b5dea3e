// `status` for a person.
import {
  breaksLock,
  effectOf,
  filesLabel,
  groupFindings,
  LOCK_NAMES,
  outsideTitle,
  reportedTargets,
  otherFileLines,
  type Finding,
  type FindingGroup,
} from '@lockstep/model';
import { NO_LEARNING_PROXY } from '@lockstep/targets';
import { count, plain, state, style, table } from '@lockstep/terminal';
import { nameOf } from '../../report/verdict.js';
import { DEVICE_TARGETS } from '../../targets/registry.js';
import { proofsPart } from '../prove/page.js';
import { exceptionsPart } from './exceptions.js';
import { extensionsPart, refusedPart } from './extensions.js';
import { rememberedPart } from './remembered.js';
import type { Status } from './status.js';

const MAX_WORTH_FIXING = 10;

export interface PageOptions {
  all?: boolean;
  settings?: boolean;
}

export function statusPage(status: Status, options: PageOptions): string {
  return [
    heading(status),
    locksTable(status),
    ...reportedTargets(status.runtimes).map(targetPart),
    learningPart(status),
    rememberedPart(status.remembered),
    status.policy && proofsPart(status.proofs),
    findingsPart(status, options.all === true),
    status.withheld &&
      `${count(status.withheld, 'entry', 'entries')} from files that this sandbox cannot read: see them in your own terminal.`,
    extensionsPart(status.extensions ?? [], status.omittedExtensions ?? 0, options.all === true),
    refusedPart(status.refused),
    exceptionsPart(status),
    monitoringPart(status),
    clientsPart(status),
    wslPart(status),
    outsidePart(status, options.all === true),
    settingsPart(status, options.settings === true),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function heading({ verdict, policy, device, doubts, own, accounts, projects, polling }: Status): string {
  const whose = own ? "your own settings (root sees everyone's)" : count(accounts, 'account');
  const rows = table(null, [
    ['Verdict', { state: verdict }],
    [
      'Policy',
      policy
        ? `${nameOf(policy)} (${policy.digest.slice(0, 12)})`
        : device
          ? 'none'
          : 'none: this machine is not enrolled',
    ],
    ...(device ? [['Server', `${device.server}, as device ${device.id}`]] : []),
    ['Scanned', `${whose}, with ${count(projects, 'project')}`],
    ...(own?.othersScannedAt ? [['Others', `as root reported them at ${own.othersScannedAt}`]] : []),
    ...(polling ? [['Watches', `${polling.message} ${polling.fix}`]] : []),
    ...(device?.lastTampering
      ? [['Tampering', `${device.lastTampering.at}: ${device.lastTampering.message}`]]
      : []),
  ]);
  return [rows, ...doubts.map((doubt) => `${style.yellow('!')} ${plain(doubt)}`)].join('\n');
}

function learningPart({ learning }: Status): string {
  if (!learning) return '';
  return [
    style.bold('The policy is learning'),
    '  Unlisted hosts are let through and recorded. Administrators see each host, its port and your account name.',
    '  Denied hosts and paths stay closed. To see what was recorded: lockstep-agent activity',
    ...(learning === 'no-proxy' ? [`  ${NO_LEARNING_PROXY}`] : []),
  ].join('\n');
}

function locksTable({ locks, own }: Pick<Status, 'locks' | 'own'>): string {
  const differs = own !== null && LOCK_NAMES.some((name) => own.locks[name].state !== locks[name].state);
  return table(
    ['lock', 'state', ...(differs ? ['for you'] : []), 'basis', 'reason'],
    LOCK_NAMES.map((name) => [
      name,
      locks[name],
      ...(differs ? [own.locks[name]] : []),
      locks[name].basis ?? '-',
      locks[name].reason,
    ]),
  );
}

function targetPart({
  name,
  title,
  locks,
  file,
  clients,
}: ReturnType<typeof reportedTargets>[number]): string {
  return [
    `${style.bold(DEVICE_TARGETS[name].clientName)} (${plain(file.path)}: ${file.state})`,
    locksTable({ locks, own: null }),
    clients.length === 0
      ? `No ${title} client was found, so its locks are judged for a current one.`
      : table(
          null,
          clients.map(({ version, path }) => [version ?? 'unknown', path]),
          '  ',
        ),
  ].join('\n');
}

function findingsPart({ findings, omittedFindings, locks, withheld }: Status, all: boolean): string {
  // A fault in a managed file can leave a lock broken or unknown without itself widening anything.
  const bearsOnLock = ({ effect, lock, file, key, unread }: Finding): boolean =>
    unread === true ||
    (effect === 'widens' && lock !== null) ||
    (key === '' && LOCK_NAMES.some((name) => locks[name].reason.includes(file)));
  // A fault in a whole file, a folder, the search path or Codex's configuration can stop a client without breaking a
  // lock, and its user is looking for the cause.
  const isWorthFixing = ({ file, key, remedy }: Finding): boolean =>
    (key === '' || key === 'env.PATH' || file.endsWith('.toml')) && remedy !== undefined;
  const first = groupFindings(findings.filter(bearsOnLock));
  const others = groupFindings(findings.filter((finding) => !bearsOnLock(finding)));
  const list = (groups: FindingGroup[]): string => groups.map((group) => findingLines(group, all)).join('\n');
  const second = others.filter(isWorthFixing).slice(0, MAX_WORTH_FIXING);
  const rest = others.filter((finding) => !second.includes(finding));
  return [
    findings.length === 0 && !withheld && 'The scan has no findings.',
    first.length > 0 && `${style.bold('What defeats a lock')}\n${list(first)}`,
    second.length > 0 && `${style.bold('Worth fixing')}\n${list(second)}`,
    rest.length > 0 &&
      (all
        ? `${style.bold('Other findings')}\n${list(rest)}`
        : `${style.bold('Other findings')} (--all lists them)\n${countsByFile(rest)}`),
    omittedFindings > 0 && `${count(omittedFindings, 'more finding')} did not fit.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function findingLines(finding: FindingGroup, all: boolean): string {
  const { user, file, key, value, lock, message, remedy, lastSeenAt } = finding;
  const entry = key === '' ? '' : `: ${key}${value === undefined ? '' : ` = ${JSON.stringify(value)}`}`;
  const outcome = breaksLock(finding) ? style.red(`breaks ${lock}`) : state(effectOf(finding));
  return [
    `  ${outcome}  ${plain(`${file}${user === null ? '' : ` (${user})`}${entry}`)}`,
    `    ${plain(message)}`,
    ...otherFileLines(finding, all).map((line) => `    ${plain(line)}`),
    ...(lastSeenAt ? [`    Old: last seen at ${plain(lastSeenAt)}.`] : []),
    ...(remedy ? [`    Fix: ${plain(remedy)}`] : []),
  ].join('\n');
}

function countsByFile(groups: readonly FindingGroup[]): string {
  const effects = new Map<string, Finding['effect'][]>();
  for (const group of groups) {
    const files = filesLabel(group);
    effects.set(files, [...(effects.get(files) ?? []), group.effect]);
  }
  const words = { widens: 'in effect', blocked: 'blocked', ignored: 'ignored' } as const;
  const tally = (some: Finding['effect'][]): string =>
    [...new Set(some)]
      .map((effect) => `${some.filter((each) => each === effect).length} ${words[effect]}`)
      .join(', ');
  return table(
    null,
    [...effects].map(([file, some]) => [file, tally(some)]),
    '  ',
  );
}

function monitoringPart({ monitoring }: Status): string {
  if (!monitoring) return '';
  const { policy, stopped, extensions = [], unjudged } = monitoring;
  return [
    style.bold(plain(`Being monitored, not installed: ${nameOf(policy)}`)),
    `  It would stop ${count(stopped.length, 'setting')}. This compares settings, not traffic.`,
    ...stopped.flatMap(({ user, file, key, value, reason }) => [
      `  ${plain(`${file} (${user}): ${key}${value === undefined ? '' : ` = ${JSON.stringify(value)}`}`)}`,
      `    ${plain(reason)}`,
    ]),
    ...extensions.map(
      ({ kind, name, user, to }) => `  ${plain(`The ${kind} "${name}" (${user}) would be ${to}.`)}`,
    ),
    ...(unjudged > 0
      ? [`  ${count(unjudged, 'file or entry', 'files or entries')} could not be compared.`]
      : []),
  ].join('\n');
}

function clientsPart({ clients }: Status): string {
  if (clients.length === 0)
    return 'No Claude Code client was found, so the locks are judged for a current one.';
  const rows = clients.map(({ version, path, stopped }) => [
    version ?? 'unknown',
    path,
    stopped ? 'stopped by the required version' : '',
  ]);
  return `${style.bold('Clients')}\n${table(null, rows, '  ')}`;
}

function wslPart({ wsl = [] }: Status): string {
  if (wsl.length === 0) return '';
  const rows = wsl.map(({ name, user, reason, ...each }) => [name ?? '(not listed)', user, each, reason]);
  return `${style.bold('WSL distributions')} (the verdict does not cover them)\n${table(null, rows, '  ')}`;
}

function outsidePart({ outside }: Status, all: boolean): string {
  if (outside.length === 0) return '';
  const title = style.bold('Outside the sandbox, by the policy or your own choice');
  if (all)
    return `${title}\n${table(
      null,
      outside.map((route) => [outsideTitle(route), route.description]),
      '  ',
    )}`;
  return `${title}: ${plain(outside.map(outsideTitle).join(', '))}`;
}

function settingsPart({ settings }: Status, listed: boolean): string {
  if (settings.length === 0) return '';
  if (!listed) {
    const amount = (wanted: string): number => settings.filter((each) => each.state === wanted).length;
    return `Sandbox settings: ${amount('locked')} locked, ${amount('open')} open to a local change (--settings lists them).`;
  }
  return table(
    ['setting', 'local change', 'works from', 'why not elsewhere'],
    settings.map((each) => [each.key, each.state, each.scopes.join(', ') || '-', each.reason ?? '']),
  );
}
