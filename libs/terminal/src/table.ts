import { plain, state, style } from './text.js';

/** Text, which is made plain here, or the name of a state, which is coloured. */
export type Cell = string | number | { state: string };

/** Aligned columns. With no `heading`, a list of names and values. */
export function table(
  heading: readonly string[] | null,
  rows: readonly (readonly Cell[])[],
  indent = '',
): string {
  const body = rows.map((row) =>
    row.map((cell) => (typeof cell === 'object' ? state(cell.state) : plain(String(cell)))),
  );
  const lines = heading ? [heading.map((title) => style.dim(title.toUpperCase())), ...body] : body;
  const measured = lines.map((line) => line.map((text) => ({ text, width: widthOf(text) })));
  const widths: number[] = [];
  for (const line of measured) {
    line.forEach(({ width }, column) => (widths[column] = Math.max(widths[column] ?? 0, width)));
  }
  const pad = ({ text, width }: { text: string; width: number }, column: number): string =>
    text + ' '.repeat((widths[column] ?? 0) - width);
  return measured.map((line) => (indent + line.map(pad).join('  ')).trimEnd()).join('\n');
}

/** string-width takes 12 ms to load and microseconds for each character, and most cells do not need it. */
function widthOf(cell: string): number {
  // oxlint-disable-next-line no-control-regex
  const text = cell.replace(/\x1b\[\d+m/g, '');
  if (/^[ -~]*$/.test(text)) return text.length;
  return (require('string-width') as typeof import('string-width')).default(text);
}
