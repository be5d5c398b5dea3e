import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import { printParseErrorCode, visit } from 'jsonc-parser';
import type { SourceContent } from './source.js';

/** No setting lies this deep. Cutting there lets callers walk and serialise the result. */
const MAX_DEPTH = 64;

const CAUSES: Record<string, string> = {
  InvalidCommentToken: 'JSON has no comments',
  PropertyNameExpected: 'a key in double quotes is expected',
  ValueExpected: 'a value is expected',
  ColonExpected: 'a colon is expected',
  CommaExpected: 'a comma is expected',
  CloseBraceExpected: 'an object is not closed',
  CloseBracketExpected: 'a list is not closed',
  EndOfFileExpected: 'text follows the settings',
  UnexpectedEndOfString: 'a string is not closed',
  InvalidEscapeCharacter: 'a backslash in a string must be doubled',
};

/** Reads a settings file as the client does: strict JSON, in UTF-8 or in UTF-16LE with a byte order mark. */
export function parseSettingsFile(bytes: Uint8Array): SourceContent {
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  if (text.trim() === '') return { state: 'empty' };
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The engine's own message quotes the text, which may hold a secret.
    if (!text.slice(0, 4).includes('\0')) return syntaxError(text);
    return invalid(text, 0, 'it is neither UTF-8 nor UTF-16LE with a byte order mark');
  }
  if (!isJsonObject(value)) return invalid(text, text.search(/\S/), 'it does not hold a JSON object');
  cutBelow(value, MAX_DEPTH);
  return { state: 'read', settings: value };
}

function cutBelow(node: JsonObject | Json[], levels: number): void {
  for (const [key, child] of Object.entries(node)) {
    if (typeof child !== 'object' || child === null) continue;
    if (levels > 0) cutBelow(child, levels - 1);
    else Object.defineProperty(node, key, { value: null });
  }
}

function syntaxError(text: string): SourceContent {
  let [offset, cause] = [0, 'it is not valid JSON'];
  const stop = new RangeError('the first fault is enough');
  try {
    visit(
      text,
      {
        onError(code, at) {
          [offset, cause] = [at, CAUSES[printParseErrorCode(code)] ?? cause];
          throw stop;
        },
      },
      { disallowComments: true },
    );
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    if (error !== stop) cause = 'it is not valid JSON, and is nested too deeply to say where';
  }
  const before = text.slice(0, offset).trimEnd();
  const trailingComma = before.endsWith(',') && /[\]}]/.test(text.charAt(offset));
  return trailingComma
    ? invalid(text, before.length - 1, 'JSON allows no trailing comma')
    : invalid(text, offset, cause);
}

function invalid(text: string, offset: number, reason: string): SourceContent {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  const [line, column] = [lines.length, (lines.at(-1)?.length ?? 0) + 1];
  return { state: 'invalid', reason, line, column, namesSandbox: text.includes('"sandbox"') };
}
