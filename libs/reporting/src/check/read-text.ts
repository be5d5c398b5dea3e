import { stripVTControlCharacters } from 'node:util';
import { selectionIn } from '../check-advice.js';
import { Figures, type Reading } from './figures.js';

/** What a row is about, by its table's first heading. */
const TABLES: Record<string, string> = {
  LOCK: 'lock',
  HOSTNAME: 'device',
  'LAST PROVED ON': 'proofs of',
  'LAPSE ON': 'lapse on',
  'IN FORCE': 'revision',
};

/** The first lines of the blocks that a bundle cannot show. */
const UNCHECKED =
  /^(Exceptions in force$|OUTSIDE THE SANDBOX  |EVIDENCE  |Client sessions that |Ephemeral devices that |LINE  |.* lists [\d,]+ machines?\. Enrolled)/;

export function readText(saved: string): Reading {
  const text = stripVTControlCharacters(saved)
    .replace(/[ \t]*(\r\n?|\n)/g, '\n')
    .trim();
  const figures = new Figures();
  let rows = 1;
  for (const [index, block] of text.split(/\n{2,}/).entries()) {
    const lines = block.split('\n');
    const [first = '', ...body] = lines;
    if (UNCHECKED.test(first)) continue;
    const [title = '', ...columns] = cellsOf(first);
    const kind = Object.hasOwn(TABLES, title) && TABLES[title];
    if (!kind) {
      if (index === 0) figures.add('headline', [['', lines.splice(1, 1).join('')]]);
      for (const line of lines) figures.addSentence(line);
      continue;
    }
    const listed = body.filter((line) => !line.startsWith('... and '));
    for (const [name, ...cells] of listed.map(cellsOf)) {
      const named = cells.map(
        (cell, at) => [columns[at]?.toLowerCase() ?? `column ${at + 2}`, cell] as const,
      );
      figures.add(
        `${kind} ${name}`,
        named.filter(([column]) => column !== 'outside the sandbox'),
      );
    }
    for (const line of body)
      if (line.startsWith('... and ')) figures.add(`the rest of the table ${title}`, [['', line]]);
    if (title === 'HOSTNAME' || title === 'LAPSE ON') rows = Math.max(rows, listed.length);
  }
  return { selection: selectionIn(text), figures, rows };
}

function cellsOf(line: string): string[] {
  return line.split(/ {2,}/);
}
