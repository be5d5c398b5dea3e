import type { AuditPeriod, ChainCheck } from '@lockstep/protocol';
import { auditLines, auditText } from '@lockstep/reporting';
import { verifyAuditExport } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../../audit/index.js';
import { AuditSigner } from '../../keys/index.js';
import { pageFrom, readCursor } from '../../platform/index.js';

type SignedRange = Awaited<ReturnType<AuditSigner['range']>>;

@Injectable()
export class AuditExports {
  constructor(
    private readonly audit: AuditRepository,
    private readonly auditSigner: AuditSigner,
  ) {}

  async text(period: AuditPeriod): Promise<AsyncIterable<string>> {
    return auditText(this.pages(await this.auditSigner.range(period)));
  }

  /** Verifies a fresh export of the whole trail, as `lockstep audit verify` would. */
  async check(contains: string | undefined, left: AbortSignal): Promise<ChainCheck> {
    const signed = await this.auditSigner.range({});
    const verdict = await verifyAuditExport(eachLine(this.pages(signed), left), { contains });
    if (verdict.ok) return { ok: true, ...verdict.value };
    // The header is the first line, and event 1 the second.
    const id = verdict.line - 1;
    if (id < 1 || id > signed.range.last) return { ...verdict, event: null };
    // After a gap, the verifier may first object to the later event that stands in its place.
    const [stored] = await this.audit.after(id - 1, 1);
    if (stored?.id === id) return { ...verdict, event: id };
    return { ok: false, code: 'out-of-order', message: `Event ${id} is missing.`, event: id };
  }

  private pages(signed: SignedRange): AsyncGenerator<string[]> {
    return auditLines(signed, async ({ first, last, cursor, limit }) => {
      const events = await this.audit.after(Math.max(readCursor(cursor), first - 1), limit + 1, { last });
      const { rows, next } = pageFrom(events, limit, ({ id }) => id);
      return { items: rows, next };
    });
  }
}

async function* eachLine(pages: AsyncIterable<string[]>, left: AbortSignal): AsyncGenerator<string> {
  for await (const lines of pages) {
    left.throwIfAborted();
    yield* lines;
  }
}
