// The formats of a compliance report. JSON needs no layout, so it is here too.
import type { ReportFormat } from '@lockstep/protocol';
import { plain } from '@lockstep/terminal';
import { csvRenderer } from './csv.js';
import type { Opening, Renderer } from './gather.js';
import { htmlRenderer } from './html/page.js';
import { textRenderer } from './text.js';

export const RENDERERS: Record<ReportFormat, (opening: Opening, rows?: number) => Renderer> = {
  text: textRenderer,
  csv: csvRenderer,
  json: jsonRenderer,
  html: htmlRenderer,
};

/** `plain` writes its escapes as JSON does, so the value is the same and a terminal shows it as text. */
const compact = (value: unknown): string => plain(JSON.stringify(value));

/** One value, with a line for each device. One that is cut off does not parse. */
export function jsonRenderer(opening: Opening): Renderer {
  let separator = '';
  return {
    open: () => `${compact({ format: 1, ...opening }).slice(0, -1)},"devices":[`,
    devices(page) {
      let text = '';
      for (const device of page) {
        text += `${separator}\n${compact(device)}`;
        separator = ',';
      }
      return text;
    },
    close: (closing) => `\n],${compact(closing).slice(1)}\n`,
  };
}
