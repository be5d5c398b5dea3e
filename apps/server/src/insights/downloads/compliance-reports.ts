import { stripVTControlCharacters } from 'node:util';
import type { ReportFormat, ReportSelection, ReportSummary } from '@lockstep/protocol';
import {
  closingNotices,
  figuresOf,
  openingOf,
  RENDERERS,
  reportText,
  type Closing,
  type Opening,
  type Renderer,
  type ReportSource,
} from '@lockstep/reporting';
import { Injectable } from '@nestjs/common';
import { Pools } from '../../devices/index.js';
import { ExceptionDecisions } from '../../exceptions/index.js';
import { readCursor } from '../../platform/index.js';
import { Compliance } from '../compliance/compliance.js';

/** Makes what `lockstep report` makes, with the same code. */
@Injectable()
export class ComplianceReports {
  private readonly source: ReportSource;

  constructor(
    private readonly compliance: Compliance,
    exceptions: ExceptionDecisions,
    pools: Pools,
  ) {
    this.source = {
      devices: async ({ cursor, limit, ...selection }) =>
        figuresOf(await compliance.recordsPage(readCursor(cursor), limit, selection)),
      revision: (ref) => compliance.revision(ref),
      exceptions: ({ cursor, limit, ...period }) =>
        exceptions.list(readCursor(cursor), limit, period, 'oldest'),
      sessions: (selection) => compliance.sessions(selection),
      pools: (selection) => pools.list(selection),
    };
  }

  /** Refuses a bad period before any of a file is sent. */
  async open({ from, to, label = [] }: ReportSelection, server: string): Promise<Opening> {
    return openingOf(await this.compliance.scope({ from, to }), { from, to }, server, label);
  }

  async *text(opening: Opening, format: ReportFormat, rows?: number): AsyncGenerator<string> {
    // The text format is coloured when the server's own output is a terminal.
    for await (const chunk of reportText(this.source, opening, null, RENDERERS[format](opening, rows)))
      yield format === 'text' ? stripVTControlCharacters(chunk) : chunk;
  }

  async summary(opening: Opening, left: AbortSignal): Promise<ReportSummary> {
    const seen: Closing[] = [];
    const silent: Renderer = {
      open: () => '',
      devices: () => '',
      close: (closing) => (seen.push(closing), ''),
    };
    for await (const _ of reportText(this.source, opening, null, silent)) left.throwIfAborted();
    const [closing] = seen;
    if (!closing) throw new Error('The report ended with no totals.');
    const notices = [...opening.notices, ...closingNotices(closing.totals)];
    return { ...opening, ...closing, notices, exceptions: closing.exceptions.length };
  }
}
