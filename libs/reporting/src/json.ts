// A compliance report as one JSON value, written a page of devices at a time. One that is cut off does not parse.
import { plain } from '@lockstep/terminal';
import type { Opening, Renderer } from './gather.js';

/** `plain` writes its escapes as JSON does, so the value is the same and a terminal shows it as text. */
function textOf(value: object): string {
  return plain(JSON.stringify(value));
}

export function jsonRenderer(opening: Opening): Renderer {
  let isFirst = true;
  return {
    // Without the `]}` that end it.
    open: () => textOf({ format: 1, ...opening, devices: [] }).slice(0, -2),
    devices(page) {
      // Each device has a line of its own, for `grep`.
      const lines = page.map((device, index) => `${isFirst && index === 0 ? '' : ','}\n${textOf(device)}`);
      isFirst &&= page.length === 0;
      return lines.join('');
    },
    close: (closing) => `\n],${textOf(closing).slice(1)}\n`,
  };
}
