import {
  duration,
  percent,
  SHARES,
  TIME_VERDICTS,
  timeOf,
  UNOBSERVED_CAUSES,
  type UnobservedCause,
  type Totals,
} from '@lockstep/protocol';
import { LOCK_NAMES, LOCK_STATES, VERDICTS, type LockName } from '@lockstep/model';
import { count } from '@lockstep/terminal';
import {
  devicesList,
  exceptionsSection,
  inventoryList,
  lapsesList,
  poolsSection,
  revisionsList,
  sessionsSection,
  when,
} from './lists.js';
import { checkAdvice } from '../check-advice.js';
import { endCounts, VERDICT_WORDS } from '../headline.js';
import { CONTROL_COLUMNS, CONTROL_ROWS, CONTROLS } from '../controls.js';
import type { Closing, Opening, Renderer } from '../gather.js';
import { closingNotices, isMoment, periodText, twoPersonText } from '../wording.js';
import { Worst } from '../worst.js';
import { bar, key, trendChart, type Parts } from './charts.js';
import { grouped, html, htmlTable, type Content, type Markup } from './markup.js';
import { STYLE } from './style.js';

const PROMISES: Record<LockName, string> = {
  sandbox: 'Commands and extensions run sandboxed',
  domains: 'They reach only listed hosts',
  readPaths: 'They read no denied path',
  failIfUnavailable: 'No sandbox, no command',
};

const TERMS = {
  Evidence:
    "Each device signs a report when anything changes, and hourly. A report counts until the next one, and for two hours at most. It is the device's own word: whoever has root on a device can lie.",
  Held: 'The lock held for every user. It is enforced when every known route is confined or closed, and observed when a route is open and nothing that was scanned uses it. Observed is the usual state of a sound device. An agent that does not look at hooks and MCP servers can vouch for no more than observed.',
  Excepted:
    'The device reported the lock held, while an approved exception let a command run outside the sandbox. No lock binds such a command, so this time does not count as held.',
  Lapsed: 'The device reported the lock broken, or its sandbox unavailable.',
  'Off, exempt': 'The policy did not ask for the lock, or did not cover the platform.',
  'Unobserved, unknown':
    'Nothing vouches for the lock: the device was asleep, could not tell, or was in doubt. This is neither a pass nor a failure.',
  Late: "Only reports that arrived over five minutes after they were made cover the time, so it rests on the device's clock.",
};

/** One page with no script and nothing to fetch. Its tables list at most `rows` devices and lapses. */
export function htmlRenderer(opening: Opening, rows = 1000): Renderer {
  const worst = new Worst(rows);
  return {
    open: () => '',
    devices: (page) => (worst.add(page), ''),
    close: (closing) => `${page(opening, closing, worst).text}\n`,
  };
}

/** The warning at its top is hidden by its last line, so a copy that is cut off says so. */
function page(opening: Opening, closing: Closing, worst: Worst): Markup {
  const { period, labels, generatedAt, server, retention } = opening;
  const { totals, revisions, inventory } = closing;
  const notices = [...opening.notices, ...closingNotices(totals)];
  const terms = Object.entries(TERMS).map(
    ([term, meaning]) =>
      html`<dt>${term}</dt>
        <dd>${meaning}</dd>`,
  );
  const sections = Object.entries<Content>({
    Locks: locksSection(opening, totals),
    Policies: [
      html`<p class="${opening.twoPersonRuleOff.length > 0 && 'notice'}">${twoPersonText(opening)}</p>`,
      revisionsList(revisions),
    ],
    Controls: [html`<p class="lead">${CONTROLS.limits}</p>`, htmlTable(CONTROL_COLUMNS, CONTROL_ROWS)],
    Method: html`<dl>
        ${terms}
        <dt>Retention</dt>
        <dd>${count(retention.months, 'month')}; history is kept from ${when(retention.keptFrom)}.</dd>
      </dl>
      <p>${checkAdvice(opening)}</p>`,
    Exceptions: exceptionsSection(closing.exceptions),
    Lapses: lapsesList(worst, period),
    Sessions: sessionsSection(closing.sessions),
    Pools: poolsSection(closing.pools),
    Inventory: inventory && inventoryList(inventory),
    Devices: devicesList(worst, period),
  }).filter(([, content]) => content !== null);
  const span = isMoment(period)
    ? html`At ${when(period.from)}`
    : html`From ${when(period.from)} until ${when(period.to)}`;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>Sandbox compliance ${periodText(period)}</title>
        ${STYLE}
      </head>
      <body>
        <p id="incomplete">This copy of the report is incomplete. Do not rely on it.</p>
        <header>
          <h1>Sandbox compliance report</h1>
          <p class="period">
            ${span} UTC, for
            ${labels.length > 0 ? `devices labelled ${labels.join(', ')}` : 'the whole fleet'}
          </p>
          <p class="lead">Made at ${when(generatedAt)} by Lockstep at ${server}. All times are UTC.</p>
          <nav>${sections.map(([title]) => html`<a href="#${title}">${title}</a>`)}</nav>
        </header>
        <p class="headline">${closing.headline}</p>
        ${cards(closing)}
        ${!isMoment(period) && totals.devices > 0 && html`<p class="lead">At its end: ${endCounts(totals).join(', ')}.</p>`}
        ${notices.map((notice) => html`<p class="notice">${notice}</p>`)}
        ${sections.map(
          ([title, content]) =>
            html`<section>
              <h2 id="${title}">${title}</h2>
              ${content}
            </section>`,
        )}
        <footer>End of the report on ${count(totals.devices, 'device')}.</footer>
        <style>
          #incomplete {
            display: none;
          }
        </style>
      </body>
    </html>`;
}

function cards({ totals, inventory }: Closing): Markup {
  const { verdicts, verdictMs, denominatorMs } = totals;
  const figures = verdictMs
    ? [
        ...TIME_VERDICTS.filter(
          (name) => name === 'compliant' || name === 'non-compliant' || verdictMs[name] > 0,
        ).map((name) => [percent(verdictMs[name], denominatorMs), `of device time ${VERDICT_WORDS[name]}`]),
        [
          percent(verdictMs.compliant, denominatorMs - verdictMs.unknown),
          'of the time that is known was compliant',
        ],
        [grouped(totals.devicesWithLapses), `of ${count(totals.devices, 'device')} had a lapse`],
      ]
    : [
        [grouped(totals.devices), 'devices'],
        ...VERDICTS.filter((name) => name !== 'unmanaged')
          .toReversed()
          .map((name) => [grouped(verdicts[name]), name]),
      ];
  const strangers = inventory?.missing.filter(({ status }) => status === 'never-enrolled');
  if (strangers) figures.push([grouped(strangers.length), 'never enrolled']);
  return html`<div class="cards">
    ${figures.map(([figure = '', name = '']) => html`<div><b>${figure}</b>${name}</div>`)}
  </div>`;
}

function locksSection({ period, denominator }: Opening, totals: Totals): Content {
  const { denominatorMs: whole, devices, trend } = totals;
  const moment = isMoment(period);
  const rows = LOCK_NAMES.map((name) => {
    const { time, states } = totals.locks[name];
    const parts: Parts = time
      ? SHARES.map((share) => [share, timeOf(time, share)])
      : LOCK_STATES.map((state) => [state, states[state]]);
    const figures = time
      ? [...parts.map(([, ms]) => ms), time.enforcedMs, time.lateMs].map((ms) => percent(ms, whole))
      : parts.map(([, amount]) => grouped(amount));
    return [html`<b>${name}</b><small>${PROMISES[name]}</small>`, bar(parts), ...figures];
  });
  const heading = moment ? LOCK_STATES.map(key) : [...SHARES.map(key), 'held, enforced', 'reported late'];
  const causes = Object.entries(totals.unvouchedMs)
    .sort(([, a], [, b]) => b - a)
    .map(([cause, ms]) => [UNOBSERVED_CAUSES[cause as UnobservedCause], duration(ms), percent(ms, whole)]);
  return [
    html`<p class="lead">
      <b>Denominator: ${moment ? count(devices, 'device') : `${duration(whole)} of device time`}.</b>
      ${denominator}
    </p>`,
    htmlTable(['Lock', '', ...heading], rows, 'locks'),
    whole > 0 && trendChart(trend),
    causes.length > 0 && [
      html`<h3>Why devices could not be vouched for</h3>`,
      htmlTable(['Cause', 'Device time', 'Share'], causes),
    ],
  ];
}
