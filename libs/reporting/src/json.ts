// A compliance report as one JSON value, written a page of devices at a time. One that is cut off does not parse.
import { plain } from '@lockstep/terminal';
import { disassembler } from 'stream-json/core/disassembler.js';
import type { Token } from 'stream-json/core/parser.js';
import { stringer } from 'stream-json/core/stringer.js';
import type { Opening, Renderer } from './gather.js';

const tokensOf = disassembler({ streamValues: false });

/** The keys and values of an object, without its start and end. */
function membersOf(object: object): Token[] {
  return [...tokensOf(object)].slice(1, -1);
}

export function jsonRenderer(opening: Opening): Renderer {
  // Every token of a whole key or value gives some text.
  const textOf = stringer({ useValues: true });
  // `plain` writes its escapes as JSON does, so the value is the same and a terminal shows it as text.
  const write = (tokens: Iterable<Token>): string =>
    plain(Array.from(tokens, (token) => textOf(token) as string).join(''));
  return {
    open: () =>
      write([
        { name: 'startObject' },
        ...membersOf({ format: 1, ...opening }),
        { name: 'keyValue', value: 'devices' },
        { name: 'startArray' },
      ]),
    // Each device has a line of its own, for `grep`.
    devices: (page) => page.map((device) => write(tokensOf(device)).replace('{', '\n{')).join(''),
    close: (closing) => `\n${write([{ name: 'endArray' }, ...membersOf(closing), { name: 'endObject' }])}\n`,
  };
}
