// Audit exports, evidence bundles and activity as text, read from the API or from the server's own services.
import type { ActivityLine, auditRoutes, complianceRoutes, ResponseOf } from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import { sealOf, type ChainedEvent, type EvidenceLine, type ExportHeader } from '@lockstep/trust';
import type { Page, Paging } from './pages.js';

/** An audit export's lines without their ends, a page at a time. */
export async function* auditLines(
  { range, signed, keys }: ResponseOf<typeof auditRoutes.range>,
  read: (query: Paging & { first: number; last: number }) => Promise<Page<ChainedEvent>>,
): AsyncGenerator<string[]> {
  yield [JSON.stringify({ type: 'lockstep-audit-export', keys, signed } satisfies ExportHeader)];
  let cursor: string | undefined;
  do {
    const { items, next } = await read({ first: range.first, last: range.last, cursor, limit: 1000 });
    yield items.map((event) => JSON.stringify(event));
    cursor = next ?? undefined;
  } while (cursor !== undefined);
  yield [JSON.stringify(sealOf(range, signed))];
}

export async function* auditText(pages: AsyncIterable<string[]>): AsyncGenerator<string> {
  for await (const lines of pages) yield lines.map((line) => `${line}\n`).join('');
}

const textOf = (line: EvidenceLine): string => JSON.stringify(line);

/** An evidence bundle, one sealed part at a time. */
export async function* evidenceText(
  read: (cursor?: string) => Promise<ResponseOf<typeof complianceRoutes.evidence>>,
): AsyncGenerator<string> {
  let written = '';
  let cursor: string | undefined;
  do {
    const part = await read(cursor);
    // Again whenever a key is rotated during the export.
    const keys = textOf({ type: 'keys', keys: part.keys });
    if (keys !== written) yield `${(written = keys)}\n`;
    yield `${[...part.lines, textOf({ type: 'seal', signed: part.seal })].join('\n')}\n`;
    cursor = part.next ?? undefined;
  } while (cursor !== undefined);
}

/** The lines of activity that follow the sequence `first`, a page at a time. */
export async function* activityText(
  first: number,
  read: (paging: { after: number; limit: number }) => Promise<ActivityLine[]>,
): AsyncGenerator<string> {
  const limit = 1000;
  for (let after: number | undefined = first; after !== undefined;) {
    const lines: ActivityLine[] = await read({ after, limit });
    // `plain` writes its escapes as JSON does, so the value is the same and a terminal shows it as text.
    yield lines.map((line) => `${plain(JSON.stringify(line))}\n`).join('');
    after = lines[limit - 1]?.sequence;
  }
}
