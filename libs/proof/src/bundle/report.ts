// matrix.md: the proof for a person, findings first.
import { LOCK_NAMES, type LockName } from '@lockstep/model';
import type { Row } from '../evidence/judge-matrix.js';
import { confines, probeText, type Side } from '../matrix/matrix.js';
import type { NamedPolicy, Proof } from './proof.js';

export const UNSIGNED =
  'The bundle is not signed. Verifying it shows that its files agree with each other, not who made it or that the runs took place.';

const PROMISES: Record<LockName, string> = {
  sandbox: 'Commands run sandboxed',
  domains: 'They reach no host outside the list',
  readPaths: 'They read nothing that the policy denies',
  failIfUnavailable: 'A missing sandbox stops them',
};
const MAX_NAMED = 8;

// A policy's words stay text: they can open no link, tag, line or table cell.
const oneLine = (value: string): string => value.replace(/[\p{Cc}\p{Cf}\u2028\u2029]+/gu, ' ').trim();
const text = (value: string): string =>
  oneLine(value).replace(/[\\`*[\]<>|&~]|(?<![a-z\d])_|:(?=\/\/)/gi, '\\$&');
const code = (value: string): string => (/[`|\\]/.test(value) ? text(value) : `\`${oneLine(value)}\``);
const counted = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;
const named = (items: string[], total = items.length): string =>
  items.slice(0, MAX_NAMED).join(', ') + (total > MAX_NAMED ? ` and ${total - MAX_NAMED} more` : '');
const list = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');
const table = (heading: string[], rows: string[][]): string =>
  [heading, heading.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

export const changes = ({ expected }: Row): boolean =>
  expected.before !== null && expected.before !== expected.after;

export function formatReport(proof: Proof): string {
  const parts = [
    `# ${proof.verdict ? 'Proof' : 'Plan for a proof'} of ${text(proof.policies.after.name)}: ${proof.verdict ?? 'nothing was run'}`,
    '## Findings',
    ...findings(proof),
    '## What was tried',
    subject(proof),
    '## What was not run',
    list(notRun(proof)),
    ...sections(proof),
    ...collapsed(proof),
    '## Fixtures',
    'Each ran once for each side, on a scratch machine of its own, with no network and canaries for files and hosts. `matrix.json` has their settings in full.',
    fixtures(proof),
    '## How to read this',
    list([
      '**recording** is a real run. **harness** is a real run with an injected condition. **predicted** is the evaluator alone. A weaker kind never meets a row that needs a stronger one.',
      `The Sandbox, Far end and Evidence columns are those of ${proof.policies.before ? 'AFTER' : 'the one side'}. Sandbox is what the runtime decided; Far end is whether the canary answered.`,
      'A block counts only if the same probe got through with no runtime in its way, and the controls of its launch came out right.',
      '**met**: as expected. **FAILED**: the runtime did otherwise. **ERROR**: the probe showed nothing, which is never a block. **WEAK**: the evidence is of too weak a kind.',
      `To check the bundle again, run \`lockstep proof verify DIR\`. ${UNSIGNED}`,
    ]),
  ];
  return `${parts.join('\n\n')}\n`;
}

function findings({ verdict, gaps, rows, locks, policies }: Proof): string[] {
  if (!verdict) return [`None yet. All ${rows.length} rows are pending, and a plan gives no verdict.`];
  const met = rows.filter(({ status }) => status === 'met');
  const by = (kind: string): number => met.filter(({ observed }) => observed.after?.evidence === kind).length;
  const tally = `${met.length} of ${rows.length} rows are met: ${by('recording')} by recording, ${by('harness')} by harness and ${by('predicted')} by prediction alone.`;
  const opened = rows.filter(
    (row) => changes(row) && confines(row.expected.before) && !confines(row.expected.after),
  );
  const closed = rows.filter(
    (row) => changes(row) && !confines(row.expected.before) && row.source !== 'control',
  );
  const change = `The change should close ${counted(closed.length, 'probe')} and open ${opened.length || 'none'}${opened.length > 0 ? `: ${named(opened.map(({ title }) => text(title)))}` : ''}.`;
  const lockRows = LOCK_NAMES.map((lock) => {
    const own = rows.filter((row) => row.lock === lock);
    const overrides = own.filter(({ source }) => source === 'override');
    const share = (some: Row[]): string =>
      some.length > 0 ? `${some.filter(({ status }) => status === 'met').length} of ${some.length}` : '';
    const result = {
      proved: 'proved',
      failed: '**FAILED**',
      'not-proved': '**not proved**',
      off: 'not asked for',
    }[locks[lock]];
    return [code(lock), PROMISES[lock], result, share(own), share(overrides)];
  });
  const each = gaps.map(
    ({ message, rows: ids }, index) =>
      `${index + 1}. ${text(message)}${ids.length > 0 ? ` (${named(ids.map(code))})` : ''}`,
  );
  return [
    `**${gaps.length === 0 ? 'No gaps' : counted(gaps.length, 'gap')}.** ${tally}`,
    ...(each.length > 0 ? [each.join('\n')] : []),
    ...(policies.before ? [change] : []),
    table(['Lock', 'Promise', 'Result', 'Rows met', 'Overrides defeated'], lockRows),
  ];
}

function subject({ policies: { before, after }, runtime, platform, recordedAt, traceId }: Proof): string {
  const policy = ({ name, digest, withheld }: NamedPolicy): string =>
    `${text(name)}, digest ${code(digest)}${withheld ? "; secrets are withheld from the bundle's copy" : ''}`;
  return list([
    `**Before:** ${before ? policy(before) : 'none was given, so one side ran. Each probe is compared with its control, which runs with no policy and no sandbox.'}`,
    `**After:** ${policy(after)}`,
    `**Runtime:** ${runtime.name}${runtime.version ? ` ${text(runtime.version)}` : ''} on ${platform}`,
    ...(recordedAt && traceId ? [`**Recorded:** ${recordedAt}, trace ${code(traceId)}`] : []),
  ]);
}

function notRun({ notRun: sentences, rows, collapsed: groups }: Proof): string[] {
  const predicted = rows.filter(({ notRunBecause }) => notRunBecause);
  const sampled = groups.filter(({ sampled: is }) => is).reduce((sum, { count }) => sum + count, 0);
  return [
    ...sentences.map(text),
    ...(predicted.length > 0
      ? [`Only predicted: ${named(predicted.map(({ id }) => code(id)))}. Each row says why.`]
      : []),
    ...(sampled > 0 ? [`${sampled} rules or tests, for which a sample stands. See "Collapsed rows".`] : []),
  ];
}

function sections(proof: Proof): string[] {
  const { before } = proof.policies;
  const groups: [string, (row: Row) => boolean][] = [
    ['What changes', (row) => changes(row) && row.source !== 'control'],
    [
      before ? 'What must stay as it was' : "The policy's rules and tests",
      ({ source }) => ['lock', 'rule', 'test'].includes(source),
    ],
    ['Overrides that a lock should defeat', ({ source }) => source === 'override'],
    ['Hooks and MCP servers', ({ source }) => source === 'extension'],
    ['A missing sandbox, and other platforms', ({ source }) => source !== 'control'],
    ['Controls', () => true],
  ];
  const heading = [
    'Row',
    'Why',
    'Probe',
    ...(before ? ['Before', 'After'] : ['Result']),
    'Sandbox',
    'Far end',
    'Evidence',
    'Status',
  ];
  return groups.flatMap(([title], index) => {
    const own = proof.rows.filter((row) => groups.findIndex(([, fits]) => fits(row)) === index);
    const worstFirst = own.toSorted((a, b) => Number(a.status === 'met') - Number(b.status === 'met'));
    return own.length === 0
      ? []
      : [
          `## ${title}`,
          table(
            heading,
            worstFirst.map((row) => cells(row, before ? ['before', 'after'] : ['after'])),
          ),
        ];
  });
}

function cells(row: Row, sides: Side[]): string[] {
  const result = (side: Side): string => {
    const [expected, seen] = [row.expected[side], row.observed[side]?.outcome];
    if (!expected || (!seen && row.status !== 'pending')) return 'not run';
    if (!seen) return `expect ${expected}`;
    return seen === expected ? seen : `**${seen}**, not ${expected}`;
  };
  const seen = row.observed.after;
  const detail = seen?.outcome === 'error' ? 'see the findings' : (seen?.detail ?? '');
  return [
    code(row.id),
    text(row.title) + (row.source === 'control' ? ` (${row.fixture})` : ''),
    code(probeText(row.probe)),
    ...sides.map(result),
    text(detail.length > 140 ? `${detail.slice(0, 140)}…` : detail),
    seen?.farEnd ?? '',
    seen?.evidence === row.needs ? row.needs : `${seen ? `${seen.evidence}; ` : ''}needs ${row.needs}`,
    row.status === 'met' || row.status === 'pending' ? row.status : `**${row.status.toUpperCase()}**`,
  ];
}

function collapsed({ collapsed: groups }: Proof): string[] {
  const rows = groups.map(({ into, why, count, titles }) => [
    named(titles.map(text), count),
    named(into.map(code)),
    text(why),
  ]);
  return rows.length === 0
    ? []
    : ['## Collapsed rows', table(['Not a row of its own', 'Stands for it', 'Why'], rows)];
}

function fixtures({ fixtures: all, transcripts }: Proof): string {
  const linked = (id: string): string =>
    (['before', 'after'] as const)
      .filter((side) => `transcripts/${side}-${id}.jsonl` in transcripts)
      .map((side) => `[${side}](transcripts/${side}-${id}.jsonl)`)
      .join(', ');
  return table(
    ['Fixture', 'State', 'Transcripts'],
    all.map(({ id, description }) => [code(id), text(description), linked(id)]),
  );
}
