import type { KeyPath } from '@lockstep/model';
import {
  Composer,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  Parser,
  type CST,
  type Pair,
  type ParsedNode,
  type Scalar,
  type YAMLError,
} from 'yaml';
import { LIMITS } from '../source.js';
import {
  FatalFault,
  CURLY_QUOTE,
  curlyQuotes,
  duplicateKey,
  ODD_SPACE,
  oddSpace,
  tooDeep,
  type Fault,
  type MapNode,
  type Parsed,
  type ScalarNode,
  type TreeNode,
} from './tree.js';

// The library's own messages quote the text, which may be a secret.
const INDENTATION = 'the indentation is wrong, or a value that holds ": " needs quotes';
const CAUSES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'it is indented with a tab; use spaces',
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  MULTILINE_IMPLICIT_KEY: 'a key lacks its colon or the space after it, or the indentation is wrong',
  BLOCK_IN_FLOW: 'a comma or a closing bracket is missing',
  MISSING_CHAR: 'a quote, bracket, comma, colon or space is missing',
  BAD_DQ_ESCAPE: 'a backslash inside double quotes starts an escape; use single quotes',
  BAD_SCALAR_START: 'a value that starts with %, @ or ` needs quotes',
  TAG_RESOLVE_FAILED: 'a value that starts with ! is a tag, and policies have none; put it in quotes',
};

/** YAML 1.2 with anchors and merge keys. An alias shares its anchor's node, so nothing is expanded here. */
export function parseYaml(text: string): Parsed {
  const composer = new Composer({ schema: 'core', uniqueKeys: false, merge: false, resolveKnownTags: false });
  const documents = [...composer.compose(tokensOf(text), true, text.length)];
  for (const { errors, warnings } of documents) {
    const first = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (first) throw new FatalFault(syntaxFault(first, text));
  }
  const [first, second] = documents.flatMap(({ contents }) =>
    contents === null || (isScalar(contents) && contents.value === null) ? [] : [contents],
  );
  if (second) {
    const [message, fix] = ['The file holds more than one YAML document.', 'Give each policy its own file.'];
    throw new FatalFault({ code: 'syntax', offset: second.range[0], message, fix });
  }
  const builder = new TreeBuilder();
  return { root: first ? builder.build(first, 0, []) : null, faults: builder.faults };
}

/** Stops at too much nesting, before the recursive composer sees it. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  let room: number = LIMITS.yamlTokens;
  for (const lexeme of new Lexer().lex(text)) {
    if (room-- === 0) {
      const message = 'The file holds too many values to be read as YAML.';
      throw new FatalFault({ code: 'too-large', offset: 0, message, fix: 'Shorten it, or save it as JSON.' });
    }
    for (const token of parser.next(lexeme)) {
      yield token;
      // Only the first error is reported, and a text can have one for each character.
      if (token.type === 'error') return;
    }
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > LIMITS.levels + 2) throw tooDeep(parser.offset);
  }
  yield* parser.end();
}

function syntaxFault({ code, pos: [offset] }: YAMLError, text: string): Fault {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const [line = ''] = text.slice(start).split('\n', 1);
  if (ODD_SPACE.test(line)) return oddSpace(offset);
  if (line.split(/[\s[,]+/).some((word) => CURLY_QUOTE.test(word))) return curlyQuotes(offset);
  if (code !== 'TAB_AS_INDENT' && /(?:[-:] |[[,] ?)\*/.test(line)) return unquotedWildcard(offset);
  const cause = CAUSES[code] ?? 'something unexpected is here; check the indentation and the quotes';
  return { code: 'syntax', offset, message: `This is not valid YAML: ${cause}.` };
}

function unquotedWildcard(offset: number): Fault {
  return {
    code: 'unquoted-wildcard',
    offset,
    message: 'YAML reads an unquoted value that starts with * as an alias, and no anchor has this name.',
    fix: 'Put it in quotes, as in "*.example.com".',
  };
}

class TreeBuilder {
  readonly faults: Fault[] = [];
  private readonly anchors = new Map<string, TreeNode>();
  private merged = 0;

  build(node: ParsedNode | null, fallback: number, at: KeyPath): TreeNode {
    const offset = node?.range[0] ?? fallback;
    const nothing: ScalarNode = { kind: 'scalar', offset, value: null, spelling: '' };
    if (node === null) return nothing;
    if (isAlias(node)) {
      const anchored = this.anchors.get(node.source);
      if (!anchored) this.faults.push({ ...unquotedWildcard(offset), at });
      return anchored ?? nothing;
    }
    let built: TreeNode;
    if (isMap(node)) built = this.map(node.items, offset, at);
    else if (isSeq(node)) {
      const items = node.items.map((item, index) => this.build(item, offset, [...at, index]));
      built = { kind: 'list', offset, items };
    } else built = this.scalar(node, at);
    // Only a finished node can be named, so no alias can hold itself.
    if (node.anchor) this.anchors.set(node.anchor, built);
    return built;
  }

  private scalar(node: Scalar.Parsed, at: KeyPath): ScalarNode {
    const [offset] = node.range;
    const value = node.value as ScalarNode['value'];
    if (node.type !== 'PLAIN') return { kind: 'scalar', offset, value };
    if (CURLY_QUOTE.test(node.source)) this.faults.push({ ...curlyQuotes(offset), at });
    if (ODD_SPACE.test(node.source.charAt(0))) this.faults.push({ ...oddSpace(offset), at });
    return { kind: 'scalar', offset, value, spelling: node.source };
  }

  private map(pairs: Pair<ParsedNode, ParsedNode | null>[], offset: number, at: KeyPath): MapNode {
    const entries: MapNode['entries'] = new Map();
    const bases: TreeNode[][] = [];
    for (const pair of pairs) {
      const key = this.build(pair.key, offset, at);
      if (key.kind !== 'scalar') {
        const message = 'A key must be text. Is this a template that was not filled in?';
        this.faults.push({ code: 'syntax', offset: key.offset, at, message });
        continue;
      }
      const name = key.spelling ?? String(key.value);
      const node = this.build(pair.value, key.offset, [...at, name]);
      if (key.spelling === '<<') bases.push(node.kind === 'list' ? node.items : [node]);
      else if (entries.has(name)) this.faults.push(duplicateKey(name, key.offset, at));
      else entries.set(name, { offset: key.offset, node });
    }
    for (const group of bases) for (const base of group) this.merge(base, entries);
    return { kind: 'map', offset, entries };
  }

  private merge(base: TreeNode, entries: MapNode['entries']): void {
    const { offset } = base;
    if (base.kind !== 'map') {
      throw new FatalFault({ code: 'syntax', offset, message: 'Only a mapping can be merged with <<.' });
    }
    this.merged += base.entries.size + 1;
    if (this.merged > LIMITS.bytes) throw aliasBomb(offset);
    for (const [name, entry] of base.entries) if (!entries.has(name)) entries.set(name, entry);
  }
}

export function aliasBomb(offset: number): FatalFault {
  const message = 'With its YAML aliases expanded, the policy is larger than 1 MiB.';
  return new FatalFault({ code: 'too-large', offset, message });
}
