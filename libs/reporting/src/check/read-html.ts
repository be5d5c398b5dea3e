// Reads the figures that a report's page shows. It knows only our own markup, and counts any other as a difference,
// since that could show a person what this reader does not see.
import { sha256Hex } from '@lockstep/trust';
import { selectionIn } from '../check-advice.js';
import { Figures, type Reading } from './figures.js';

const OUR_TAGS =
  `!doctype html head meta title style body header h1 h2 h3 p nav a div b small span code time section dl dt dd
  ul li table thead tbody tr th td figure figcaption svg g rect text footer`.split(/\s+/);
const OUR_ATTRIBUTES =
  `html lang charset name content http-equiv id class href scope viewbox preserveaspectratio aria-hidden
  aria-label role x y width height text-anchor`.split(/\s+/);

/** What a bundle cannot show, and what has no figure. */
const UNCHECKED_SECTIONS = ['Controls', 'Method', 'Exceptions', 'Sessions', 'Pools', 'Inventory'];
const UNCHECKED_COLUMNS = ['Device', 'Serial and id', 'Published', 'Left outside the sandbox', 'Lock', ''];

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: ' ' };

export function readHtml(saved: string): Reading {
  const figures = new Figures();
  const page = saved.replace(/<!--[^]*?-->/g, '');
  figures.add('the page', [
    ['markup that Lockstep does not write', foreignMarkup(page).join(' ') || 'none'],
    ['hash of the style sheet', hashOf(inside('style', page))],
    ['hash of the charts', hashOf([...page.matchAll(/<rect\b([^>]*?)\/?>/g)].map(([, shape = '']) => shape))],
  ]);
  let rows = 1;
  const sections = inside('section', page);
  for (const part of [without('section|style|nav', page), ...sections]) {
    const [title = ''] = inside('h2', part).map(textOf);
    if (UNCHECKED_SECTIONS.includes(title)) continue;
    for (const table of inside('table', part)) {
      const listed = readTable(title, table, figures);
      if (title === 'Devices' || title === 'Lapses') rows = Math.max(rows, listed);
    }
    for (const step of inside('g', part)
      .flatMap((each) => inside('title', each))
      .map(textOf))
      figures.add(`the chart at ${step.split(': ')[0]}`, [['', step]]);
    readProse(without('table|svg', part), figures);
  }
  return {
    selection: selectionIn(
      inside('p', page)
        .map((each) => decoded(each))
        .join('\n'),
    ),
    figures,
    rows,
  };
}

/** Returns how many rows it has. */
function readTable(section: string, table: string, figures: Figures): number {
  const columns = inside('th', table).map(textOf);
  const rows = inside('tr', table)
    .map((row) => inside('td', row).map(textOf))
    .filter(({ length }) => length > 0);
  for (const cells of rows) {
    const named = cells.map(
      (cell, at) => [columns[at] ?? `column ${at + 1}`, cell.replace(/ retired [\d-]{10}/, '')] as const,
    );
    figures.add(
      subjectOf(section, columns[0], cells),
      named.slice(1).filter(([column]) => !UNCHECKED_COLUMNS.includes(column)),
    );
  }
  return rows.length;
}

/** A device is known by the start of its id, since its hostname may have changed since. */
function subjectOf(
  section: string,
  heading: string | undefined,
  [first = '', second = '']: string[],
): string {
  if (section === 'Devices') return `device ${/(\w{8}), \S+$/.exec(second)?.[1]}`;
  if (section === 'Lapses') return `device ${first.slice(-8)}, lapse`;
  if (section === 'Policies') return `revision ${first}`;
  return heading === 'Lock' ? `lock ${first.split(' ')[0]}` : `"${first}"`;
}

function readProse(markup: string, figures: Figures): void {
  for (const block of markup.split(/(?=<(?:p|div|h\d|title|footer)\b)/)) {
    const [, figure, name] = /^<div>\s*<b>(.*?)<\/b>([^]*)/.exec(block)?.map(textOf) ?? [];
    if (name === 'never enrolled') continue;
    if (figure !== undefined) figures.add(`the card "${name}"`, [['', figure]]);
    else if (block.startsWith('<p class="headline"')) figures.add('headline', [['', textOf(block)]]);
    else figures.addSentence(textOf(block));
  }
}

function foreignMarkup(page: string): string[] {
  const names = [...page.matchAll(/<([!a-z][^\s/>]*)([^>]*)>/gi)].flatMap(([, tag = '', rest = '']) => {
    const attributes = rest.replace(/=\s*("[^"]*"|'[^']*'|\S*)/g, ' ').match(/[^\s/]+/g) ?? [];
    return [
      ...(OUR_TAGS.includes(tag.toLowerCase()) ? [] : [`<${tag}>`]),
      ...attributes.filter((name) => !OUR_ATTRIBUTES.includes(name.toLowerCase())),
    ];
  });
  return [...new Set(names)];
}

/** None of our elements lies inside one of its own kind, apart from `div` and `span`. */
function elements(tags: string): RegExp {
  return new RegExp(`<(${tags})(?=[\\s>])[^>]*>([^]*?)</\\1\\s*>`, 'gi');
}

function inside(tag: string, markup: string): string[] {
  return [...markup.matchAll(elements(tag))].map(([, , content = '']) => content);
}

function without(tags: string, markup: string): string {
  return markup.replace(elements(tags), ' ');
}

function textOf(markup: string): string {
  return decoded(markup.replace(/<[^>]*>/g, ' '))
    .replace(/\s+/g, ' ')
    .trim();
}

/** We write numbered references, and a browser that saves the page writes these few by name. */
function decoded(text: string): string {
  return text.replace(/&(?:#(\d{1,5})|(amp|lt|gt|quot|nbsp));/g, (_, code?: string, name = '') =>
    code ? String.fromCodePoint(Number(code)) : (ENTITIES[name as string] ?? ''),
  );
}

function hashOf(parts: readonly string[]): string {
  return sha256Hex(parts.join('').replace(/\s+/g, '')).slice(0, 32);
}
