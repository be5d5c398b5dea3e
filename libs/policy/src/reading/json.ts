import type { KeyPath } from '@lockstep/model';
import { printParseErrorCode, visit } from 'jsonc-parser';
import { LIMITS } from '../source.js';
import {
  FatalFault,
  CURLY_QUOTE,
  curlyQuotes,
  duplicateKey,
  ODD_SPACE,
  oddSpace,
  tooDeep,
  tooManyValues,
  type Fault,
  type ListNode,
  type MapNode,
  type Parsed,
  type TreeNode,
} from './tree.js';

const CAUSES: Record<string, string> = {
  InvalidSymbol: 'keys and text need double quotes',
  InvalidNumberFormat: 'this number is malformed',
  PropertyNameExpected: 'a key in double quotes is expected',
  ValueExpected: 'a value is expected',
  ColonExpected: 'a colon is expected',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'there is more text after the closing }',
  UnexpectedEndOfComment: 'a comment is not closed',
  UnexpectedEndOfString: 'a closing quote is missing',
  InvalidUnicode: 'a \\u escape needs four hex digits; write a backslash as \\\\',
  InvalidEscapeCharacter: 'a backslash must be written as \\\\',
  InvalidCharacter: 'a tab or control character inside quotes must be escaped',
};

/** JSON, with comments and trailing commas. It stops at the first syntax error, since the rest follow from it. */
export function parseJson(text: string): Parsed {
  const parsed: Parsed = { root: null, faults: [] };
  const open: (ListNode | MapNode)[] = [];
  let key = { name: '', offset: 0 };
  let values = 0;
  const add = (node: TreeNode): void => {
    if (++values > LIMITS.values) throw tooManyValues();
    const parent = open.at(-1);
    if (!parent) parsed.root = node;
    else if (parent.kind === 'list') parent.items.push(node);
    else parent.entries.set(key.name, { offset: key.offset, node });
  };
  const begin = (node: ListNode | MapNode): void => {
    add(node);
    if (open.push(node) > LIMITS.levels) throw tooDeep(node.offset);
  };
  visit(
    text,
    {
      onObjectBegin: (offset) => begin({ kind: 'map', offset, entries: new Map() }),
      onArrayBegin: (offset) => begin({ kind: 'list', offset, items: [] }),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty: (name, offset, _length, _line, _column, path: () => KeyPath) => {
        const parent = open.at(-1);
        if (parent?.kind === 'map' && parent.entries.has(name)) {
          parsed.faults.push(duplicateKey(name, offset, path()));
        }
        key = { name, offset };
      },
      onLiteralValue: (value: string | number | boolean | null, offset, length) => {
        const spelling = typeof value === 'string' ? undefined : text.slice(offset, offset + length);
        add({ kind: 'scalar', offset, value, spelling });
      },
      onError: (code, offset, length) => {
        throw new FatalFault(
          syntaxFault(printParseErrorCode(code), text.slice(offset, offset + length), offset),
        );
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return parsed;
}

function syntaxFault(kind: string, token: string, offset: number): Fault {
  if (CURLY_QUOTE.test(token)) return curlyQuotes(offset);
  if (kind === 'InvalidSymbol' && ODD_SPACE.test(token)) return oddSpace(offset);
  const cause = token.startsWith('#') ? 'a comment starts with //, not #' : CAUSES[kind];
  return { code: 'syntax', offset, message: `This is not valid JSON: ${cause ?? 'unexpected text'}.` };
}
