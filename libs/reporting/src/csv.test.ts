import { plain } from '@lockstep/terminal';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvTable } from './csv.js';

test('a cell that skips the CSV library is written as the library would write it', () => {
  const unit = fc.constantFrom(...'aZ0_ .:@/=-+,;"\'\t\r\n\u202e\uff1dé'.split(''));
  const cell = fc.oneof(fc.string({ unit, maxLength: 4 }), fc.integer(), fc.constantFrom(null, undefined));
  const holds = fc.property(fc.array(fc.tuple(cell, cell)), (rows) => {
    const cells = rows.map((row) =>
      row.map((each) => (typeof each === 'string' ? plain(each).trimStart() : each)),
    );
    const written = stringify([['a', 'b'], ...cells], { escape_formulas: true, quoted_match: ';' });
    expect(`${csvTable(['a', 'b'], rows)}\n`).toBe(written);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
});
