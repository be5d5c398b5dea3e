// Kept apart from text.ts because string-width is slow to load, and `run` prints no table.
import stringWidth from 'string-width';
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
  const widths: number[] = [];
  for (const line of lines) {
    line.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell))));
  }
  const pad = (cell: string, column: number): string =>
    cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return lines.map((line) => (indent + line.map(pad).join('  ')).trimEnd()).join('\n');
}
