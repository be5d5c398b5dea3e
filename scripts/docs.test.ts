// Every relative link in the manual leads to a file that exists, and to a heading that it has.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const CHECKOUT = join(import.meta.dirname, '..');
const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(CHECKOUT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

/** A page without its code blocks, whose comments would read as headings. */
function proseOf(page: string): string {
  return readFileSync(join(CHECKOUT, page), 'utf8').replace(/^```[^]*?^```/gm, '');
}

/** GitHub's anchor for each heading: lower case, with no punctuation, and a hyphen for each space. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** A page's relative links, each with its path from the checkout. */
function linksOf(page: string): { path: string; anchor: string | undefined }[] {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
    path: file ? join(dirname(page), file) : page,
    anchor,
  }));
}

test.for(PAGES)('every link in %s resolves', (page) => {
  const broken = linksOf(page).filter(
    ({ path, anchor }) =>
      !existsSync(join(CHECKOUT, path)) || (anchor !== undefined && !anchorsOf(path).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the index links to every page of the manual', () => {
  const listed = new Set(linksOf('docs/README.md').map(({ path }) => path));
  expect(PAGES.filter((page) => /^docs\/.+\//.test(page) && !listed.has(page))).toEqual([]);
});
