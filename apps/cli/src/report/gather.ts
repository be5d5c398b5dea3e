import { ApiError, complianceRoutes as routes } from '@lockstep/protocol';
import type {
  Client,
  DeviceCompliance,
  Exception,
  ReportScope,
  ResponseOf,
  RevisionFacts,
} from '@lockstep/protocol';
import type { PolicyRef } from '@lockstep/settings';
import { CommandError, count } from '@lockstep/terminal';
import { exceptionsDuring } from '../exceptions/during.js';
import type { Reconciliation } from '../inventory/reconcile.js';
import { Summary, type Totals } from './summary.js';

const PAGE = 250;

/** What is known before the first device is read. */
export interface Opening extends ReportScope {
  server: string;
  /** The filter, as `KEY=VALUE`. */
  labels: string[];
  denominator: string;
  notices: string[];
}

/** `author`, `createdAt` and `outside` are null for a revision that the server did not make. */
export type RevisionInForce = PolicyRef & { devices: number } & {
  [K in keyof RevisionFacts]: RevisionFacts[K] | null;
};

export interface Closing {
  totals: Totals;
  revisions: RevisionInForce[];
  /** Those that were in force on a listed device at some moment of the period. */
  exceptions: Exception[];
  inventory: Reconciliation | null;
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
  client: Client,
  { period, labels }: Opening,
  inventory: Reconciliation | null,
  renderer: Renderer,
): AsyncGenerator<string> {
  const summary = new Summary(period);
  const read = (cursor?: string): Promise<ResponseOf<typeof routes.devices>> => {
    const page = client.call(routes.devices, { query: { ...period, label: labels, cursor, limit: PAGE } });
    // It is awaited only after the page before it is written.
    page.catch(() => {});
    return page;
  };
  try {
    let coming: ReturnType<typeof read> | null = read();
    const listed = new Set<string>();
    yield renderer.open();
    while (coming) {
      const page: Awaited<ReturnType<typeof read>> = await coming;
      coming = page.next === null ? null : read(page.next);
      // Lets the request leave, so that the server works while this page is rendered.
      await new Promise(setImmediate);
      summary.add(page);
      for (const { id } of page.items) listed.add(id);
      yield renderer.devices(page.items);
    }
    const revisions: RevisionInForce[] = [];
    for (const { devices, ...ref } of summary.revisions) {
      const { facts } = await client.call(routes.revision, { query: ref });
      revisions.push({ ...ref, devices, author: null, createdAt: null, outside: null, ...facts });
    }
    const exceptions = await exceptionsDuring(client, period, listed);
    yield renderer.close({ totals: summary.totals, revisions, exceptions, inventory });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const why = `The report is incomplete: it stopped after ${count(summary.totals.devices, 'device')}. ${error.message}`;
    yield renderer.cutOff?.(why) ?? '';
    throw new CommandError('cut-off', why);
  }
}
