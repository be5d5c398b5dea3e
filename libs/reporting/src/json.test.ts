import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonRenderer } from './json.js';

function render(opening: any, pages: any[][], closing: any): string[] {
  const renderer = jsonRenderer(opening);
  return [renderer.open(), ...pages.map((page) => renderer.devices(page)), renderer.close(closing)];
}

test('each device has a line, and nothing in it can drive a terminal', () => {
  const pages = [[{ id: 1 }, { id: 2, owner: undefined }], [], [{ hostname: '\u202e\u009b{é' }]];
  expect(render({ labels: [] }, pages, { totals: { devices: 3 } }).join('')).toBe(
    '{"format":1,"labels":[],"devices":[\n{"id":1},\n{"id":2},\n{"hostname":"\\u202e\\u009b{é"}\n],"totals":{"devices":3}}\n',
  );
});

test('a whole report parses to what was given, and one without its end does not parse', () => {
  const pages = fc.array(fc.array(fc.record({ value: fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }) })));
  const holds = fc.property(pages, (given) => {
    const parts = render({ server: 's' }, given, { inventory: null });
    const whole = { format: 1, server: 's', devices: given.flat(), inventory: null };
    expect(JSON.stringify(JSON.parse(parts.join('')))).toBe(JSON.stringify(whole));
    expect(() => JSON.parse(parts.slice(0, -1).join(''))).toThrow(SyntaxError);
  });
  fc.assert(holds, { seed: 1, numRuns: 30 });
});
