// The formats of a compliance report.
import type { ReportFormat } from '@lockstep/protocol';
import { csvRenderer } from './csv.js';
import type { Opening, Renderer } from './gather.js';
import { htmlRenderer } from './html/page.js';
import { jsonRenderer } from './json.js';
import { textRenderer } from './text.js';

export const RENDERERS: Record<ReportFormat, (opening: Opening, rows?: number) => Renderer> = {
  text: textRenderer,
  csv: csvRenderer,
  json: jsonRenderer,
  html: htmlRenderer,
};
