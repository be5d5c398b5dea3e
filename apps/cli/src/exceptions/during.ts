// The exceptions in a compliance report.
import { exceptionRoutes, type Client, type Exception, type Period } from '@lockstep/protocol';
import { everyPage } from '../pages.js';
import { html, htmlTable, type Content } from '../report/html/markup.js';
import { EXCEPTION_COLUMNS, exceptionCells } from './views.js';

export async function exceptionsDuring(
  client: Client,
  period: Period,
  devices: ReadonlySet<string>,
): Promise<Exception[]> {
  const all = await everyPage((paging) =>
    client.call(exceptionRoutes.list, { query: { ...paging, ...period } }),
  );
  return all.filter(({ device }) => devices.has(device.id));
}

export function exceptionsSection(exceptions: readonly Exception[]): Content {
  if (exceptions.length === 0) return html`<p>No exception was in force.</p>`;
  const heading = EXCEPTION_COLUMNS.map((title) => title.charAt(0).toUpperCase() + title.slice(1));
  return [
    html`<p class="lead">A lock counts as held apart from these. The state is today's.</p>`,
    htmlTable(heading, exceptions.map(exceptionCells)),
  ];
}
