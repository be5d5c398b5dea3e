// Times every feature through each interface, for a small organisation and one ten times as large:
// `npx tsx bench/features.ts [--cpu] [--devices 300] [--seed WORD] [FILTER]`.
// `--cpu` gives processor time, for a loaded machine. FILTER is a regular expression for the features' names.
import { parseArgs } from 'node:util';
import { chromium } from 'playwright-core';
import { startPostgres } from '../test/support/postgres.js';
import { chromiumOptions } from '../test/support/chromium.js';
import { CASES, type Case } from './features/cases.js';
import { uncovered } from './features/coverage.js';
import { INTERFACES, measure, type Interface, type Times } from './features/measure.js';
import { withSite, type Site } from './features/site.js';

const [MOST_GROWTH, MOST_INTERACTIVE_MS] = [12, 1000];
/** Below this, a ratio is mostly noise. */
const LEAST_JUDGED_MS = 100;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    cpu: { type: 'boolean', default: false },
    devices: { type: 'string', default: '300' },
    seed: { type: 'string', default: 'lockstep' },
  },
});
const devices = Number(values.devices);
if (!(devices >= 100)) throw new Error('--devices takes a number, 100 or more.');
const cases = chosen(new RegExp(positionals[0] ?? '', 'i'));
const calls = new Set<string>();

function chosen(filter: RegExp): Case[] {
  const wanted = new Set<string | undefined>();
  for (const { feature, after } of CASES.toReversed())
    if (filter.test(feature) || wanted.has(feature)) wanted.add(feature).add(after);
  if (wanted.size === 0) throw new Error(`No feature matches ${filter}. bench/features/cases.ts lists them.`);
  return CASES.filter(({ feature }) => wanted.has(feature));
}

/** Null for a case that failed. */
async function measureAll(site: Site): Promise<(Times | null)[]> {
  const results: (Times | null)[] = [];
  for (const each of cases) {
    const failed = (error: Error): null => (console.error(`${each.feature}: ${error.message}`), null);
    results.push(await measure(site, each, values.cpu ? 'cpu' : 'wall').catch(failed));
  }
  for (const call of site.recorder.calls) calls.add(call);
  return results;
}

function cell({ job }: Case, through: Interface, small?: Times | null, large?: Times | null): string {
  if (!small || !large) return '**failed**';
  const [from, to] = [small[through], large[through]];
  if (from === undefined || to === undefined) return '';
  const text = `${Math.round(from)} / ${Math.round(to)}`;
  const grows = to > LEAST_JUDGED_MS && to > MOST_GROWTH * from;
  if (grows) return `**${text} (${Math.round(to / Math.max(from, 1))} times)**`;
  return !job && to > MOST_INTERACTIVE_MS ? `**${text}**` : text;
}

const started = performance.now();
const [postgres, browser] = [await startPostgres(), await chromium.launch(chromiumOptions())];
try {
  const stage = { postgres, browser, seed: values.seed };
  const small = await withSite(stage, { devices, scale: 1 }, measureAll);
  const large = await withSite(stage, { devices: devices * 10, scale: 10 }, measureAll);
  const rows = cases.map((each, index) => [
    each.feature + (each.job ? ' (job)' : ''),
    ...INTERFACES.map((through) => cell(each, through, small[index], large[index])),
  ]);
  console.log(
    `Milliseconds${values.cpu ? ' of processor time' : ''} for ${devices} / ${devices * 10} devices.`,
  );
  console.log(`Bold: more than ${MOST_GROWTH} times as long, or over a second and not a job.\n`);
  const heading = ['Feature', '`lockstep`', 'API', 'Console', '`lockstep-agent`'];
  for (const row of [heading, heading.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
  if (cases.length === CASES.length) {
    console.log('\nNot covered:\n');
    for (const [what, left] of Object.entries(await uncovered(cases, [...calls])))
      console.log(`- ${what}: ${left.map((each) => `\`${each}\``).join(', ') || 'none'}`);
  }
  console.log(`\nThe run took ${Math.round((performance.now() - started) / 1000)} s.`);
  if (rows.flat().some((text) => text.startsWith('**'))) process.exitCode = 1;
} finally {
  await browser.close();
  await postgres.stop();
}
