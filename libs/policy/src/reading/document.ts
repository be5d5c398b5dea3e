// From a policy's text, in YAML or JSON, to its value and the faults that stop it being read.
import { dotted, type Json, type Problem, type Remark } from '@lockstep/model';
import { LineCounter } from 'yaml';
import { fileError, LIMITS, TOO_LARGE, type PolicySource } from '../source.js';
import { parseJson } from './json.js';
import { isToml, tomlFault } from './toml.js';
import { FatalFault, offsetOf, type Fault, type Parsed } from './tree.js';
import { countValues, UNSTORABLE, unstorable, valueOf, type Expectation } from './values.js';
import { parseYaml } from './yaml.js';

/** A file's value, and the way back from a key to its line. */
export interface Document {
  value: Json;
  /** How many values `value` is made of. */
  size: number;
  place: (remark: Remark) => Problem;
}

/** `document` is null when the text has no one clear meaning. */
export function readDocument(
  { file, text: saved }: PolicySource,
  expected: Expectation,
): { document: Document | null; problems: Problem[] } {
  if (Buffer.byteLength(saved) > LIMITS.bytes) {
    return { document: null, problems: [fileError(file, 'too-large', TOO_LARGE)] };
  }
  const text = saved.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n');
  const position = positionsIn(text);
  const refused = (faults: Fault[]): { document: null; problems: Problem[] } => ({
    document: null,
    problems: faults.map(({ offset, at = [], code, ...words }) => {
      return { severity: 'error', code, file, ...position(offset), path: dotted(at), ...words };
    }),
  });
  try {
    const raw = text.search(UNSTORABLE);
    if (raw >= 0) return refused([unstorable(raw)]);
    if (text.trimStart().startsWith('```')) {
      const message =
        'The file starts with a Markdown code fence, as text copied from a page or a chat does.';
      return refused([{ code: 'syntax', offset: 0, message, fix: 'Remove the ``` lines.' }]);
    }
    if (isToml(file, text)) return refused([tomlFault(file, text)]);
    const { root, faults } = parse(file, text);
    if (root === null) return refused([{ code: 'empty-file', offset: 0, message: 'The file is empty.' }]);
    const size = countValues(root);
    const value = valueOf(root, expected, faults);
    // An alias repeats its anchor's faults.
    if (faults.length > 0)
      return refused([...new Map(faults.map((fault) => [fault.offset, fault])).values()]);
    const place = ({ at, severity, code, ...words }: Remark): Problem => {
      return { severity, code, file, ...position(offsetOf(root, at)), path: dotted(at), ...words };
    };
    return { document: { value, size, place }, problems: [] };
  } catch (failure) {
    if (failure instanceof FatalFault) return refused([failure.fault]);
    throw failure;
  }
}

/** A text that opens like JSON is JSON, unless its name says YAML and only YAML can read it. */
function parse(file: string, text: string): Parsed {
  if (/\.jsonc?$/i.test(file)) return parseJson(text);
  if (!/^\s*(\{|\/[/*])/.test(text)) return parseYaml(text);
  try {
    return parseJson(text);
  } catch (failure) {
    if (failure instanceof FatalFault && /\.ya?ml$/i.test(file)) return parseYaml(text);
    throw failure;
  }
}

function positionsIn(text: string): (offset: number) => { line: number; column: number } {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
}
