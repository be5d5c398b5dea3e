// Reads a compliance report a page at a time, and hands each page to the renderer of a format.
import type { PolicyRef } from '@lockstep/model';
import {
  ApiError,
  type Controls,
  type DeviceCompliance,
  type Exception,
  type Period,
  type Pools,
  type ReportScope,
  type RevisionFacts,
  type RevisionTime,
  type SessionsBegun,
  type Totals,
} from '@lockstep/protocol';
import { CommandError, count } from '@lockstep/terminal';
import { CONTROLS } from './controls.js';
import type { figuresOf } from './figures/records-page.js';
import { headlineOf } from './headline.js';
import type { Reconciliation } from './inventory.js';
import { everyPage, type Page, type Paging } from './pages.js';
import { Summary } from './summary.js';
import { denominatorText, noticesOf } from './wording.js';

/** The server makes a page in one turn of its event loop. */
const PAGE = 500;

type DevicePage = ReturnType<typeof figuresOf>;

/** Where a report's facts come from: the API for `lockstep`, and the server's own services for a download. */
export interface ReportSource {
  devices(query: Period & Paging & { label: string[] }): Promise<DevicePage>;
  revision(ref: PolicyRef): Promise<RevisionFacts | null>;
  exceptions(query: Period & Paging): Promise<Page<Exception>>;
  sessions(query: Period & { label: string[] }): Promise<SessionsBegun>;
  pools(query: Period & { label: string[] }): Promise<Pools>;
}

/** What is known before the first device is read. */
export interface Opening extends ReportScope {
  server: string;
  /** The filter, as `KEY=VALUE`. */
  labels: string[];
  denominator: string;
  notices: string[];
}

export function openingOf(
  scope: ReportScope,
  asked: Partial<Period>,
  server: string,
  labels: string[],
): Opening {
  return {
    ...scope,
    server,
    labels,
    denominator:
      denominatorText(scope.period) +
      (labels.length > 0 ? ' A device counts only while it had the labels.' : ''),
    notices: noticesOf(scope, asked),
  };
}

/** `author`, `createdAt` and `outside` are null for a revision that the server did not make. */
export type RevisionInForce = RevisionTime & { devices: number } & {
  [K in keyof RevisionFacts]: RevisionFacts[K] | null;
};

export interface Closing {
  headline: string;
  totals: Totals;
  revisions: RevisionInForce[];
  /** Those that were in force on a listed device at some moment that it counts for. One with gaps is here once for each time that it was open. */
  exceptions: Exception[];
  sessions: SessionsBegun;
  /** Ephemeral devices, which `totals` leaves out. */
  pools: Pools;
  inventory: Reconciliation | null;
  controls: Controls;
}

/** Each step gives the text to write next. Only what `close` gives may look like the end of a report. */
export interface Renderer {
  open(): string;
  devices(page: DeviceCompliance[]): string;
  close(closing: Closing): string;
  /** Written instead of `close`. */
  cutOff?(why: string): string;
}

export async function* reportText(
  source: ReportSource,
  { period, labels }: Opening,
  inventory: Reconciliation | null,
  renderer: Renderer,
): AsyncGenerator<string> {
  const summary = new Summary(period);
  try {
    const listed = new Map<string, Period[] | null>();
    yield renderer.open();
    for await (const page of devicePages(source, { ...period, label: labels })) {
      summary.add(page);
      for (const { id, labelled } of page.items) listed.set(id, labelled);
      yield renderer.devices(page.items);
    }
    const revisions: RevisionInForce[] = [];
    for (const inForce of summary.revisions) {
      const { name, revision, digest } = inForce;
      const facts = await source.revision({ name, revision, digest });
      revisions.push({ ...inForce, author: null, createdAt: null, outside: null, ...facts });
    }
    const granted = await everyPage((paging) => source.exceptions({ ...paging, ...period }));
    const exceptions = granted
      .flatMap(unbroken)
      .filter((each) => isListed(each, period, listed.get(each.device.id)));
    const sessions = await source.sessions({ ...period, label: labels });
    const pools = await source.pools({ ...period, label: labels });
    const { totals } = summary;
    const headline = headlineOf(totals);
    yield renderer.close({
      headline,
      totals,
      revisions,
      exceptions,
      sessions,
      pools,
      inventory,
      controls: CONTROLS,
    });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const why = `The report is incomplete: it stopped after ${count(summary.totals.devices, 'device')}. ${error.message}`;
    yield renderer.cutOff?.(why) ?? '';
    throw new CommandError('cut-off', why);
  }
}

/** In order. It asks for up to two pages ahead, so that the database, the server and the renderer all have work. */
export async function* devicePages(
  source: Pick<ReportSource, 'devices'>,
  selection: Period & { label: string[] },
): AsyncGenerator<DevicePage> {
  const read = (cursor?: string): Promise<DevicePage> => {
    const page = source.devices({ ...selection, cursor, limit: PAGE });
    // It is awaited only after the pages before it are written, or never.
    page.catch(() => {});
    return page;
  };
  let coming: Promise<DevicePage> | null = read();
  let ahead: { cursor: string; page: Promise<DevicePage> } | null = null;
  while (coming) {
    const page: DevicePage = await coming;
    const { next, afterNext } = page;
    // Only `next` decides what follows. A page that was asked for ahead under another cursor is dropped.
    coming = next === null ? null : ahead?.cursor === next ? ahead.page : read(next);
    ahead = afterNext === undefined ? null : { cursor: afterNext, page: read(afterNext) };
    // Lets the requests leave.
    await new Promise(setImmediate);
    yield page;
  }
}

/** An exception that was renewed after it expired, as one for each time that it was open. */
function unbroken({ gaps = [], ...exception }: Exception): Exception[] {
  const starts = [exception.approvedAt, ...gaps.map(({ to }) => to)];
  return starts.map((approvedAt, index) => {
    const gap = gaps[index];
    if (!gap) return { ...exception, approvedAt };
    const { from: end, approvedBy } = gap;
    const ending = {
      state: 'expired',
      expiresAt: end,
      endedAt: end,
      decidedBy: null,
      comment: null,
    } as const;
    return { ...exception, ...ending, approvedAt, approvedBy };
  });
}

/** `labelled` is undefined for a device that the report leaves out, and null for one that counts throughout. */
function isListed(
  { approvedAt, endedAt, expiresAt }: Exception,
  period: Period,
  labelled: Period[] | null | undefined,
): boolean {
  const end = endedAt ?? expiresAt;
  if (approvedAt === null || end === null || labelled === undefined) return false;
  // The period of one moment has no length.
  if (labelled === null) return approvedAt <= period.to && end > period.from;
  return labelled.some(({ from, to }) => approvedAt < to && end > from);
}
