import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const colour = (name: string): string => `var(--mantine-color-${name})`;

/** Each severity has a sign and a kind of underline, beside its colour. */
const SEVERITIES = {
  error: ['red', '✕', 'wavy'],
  warning: ['orange', '!', 'dashed'],
  info: ['blue', 'i', 'dotted'],
};

/** The console's own colours, so that the editor follows light and dark. */
export const look: Extension = [
  EditorView.theme({
    '&': { height: '100%', fontSize: '12.5px', color: colour('text') },
    '&.cm-focused': { outline: `2px solid ${colour('indigo-filled')}`, outlineOffset: '-2px' },
    '.cm-scroller': { fontFamily: 'var(--mantine-font-family-monospace)', lineHeight: '1.55' },
    '.cm-content': { caretColor: colour('text') },
    '.cm-gutters': {
      background: colour('body'),
      color: colour('dimmed'),
      borderColor: colour('default-border'),
    },
    '.cm-tooltip, .cm-panels': {
      background: colour('body'),
      color: colour('text'),
      borderColor: colour('default-border'),
    },
    '.cm-tooltip-lint': { maxWidth: '32rem' },
    '.cm-tooltip-autocomplete > ul > li[aria-selected]': { background: colour('indigo-filled') },
    '.cm-lint-marker': { fontWeight: '700', textAlign: 'center', lineHeight: '1' },
    ...Object.fromEntries(
      Object.entries(SEVERITIES).flatMap<[string, Record<string, string>]>(
        ([severity, [hue, sign, line]]) => [
          [
            `.cm-lintRange-${severity}`,
            { backgroundImage: 'none', textDecoration: `underline ${line} ${colour(`${hue}-text`)}` },
          ],
          [`.cm-lint-marker-${severity}`, { content: 'normal', color: colour(`${hue}-text`) }],
          [`.cm-lint-marker-${severity}::before`, { content: `"${sign}"` }],
        ],
      ),
    ),
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.comment, color: colour('dimmed'), fontStyle: 'italic' },
      { tag: tags.propertyName, color: colour('indigo-text') },
      { tag: tags.string, color: colour('teal-text') },
    ]),
  ),
];
