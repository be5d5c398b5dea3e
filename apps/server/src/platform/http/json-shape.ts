import { ApiProblem, invalidField } from '../api-problem.js';
import { REQUEST_LIMITS } from './request-limits.js';

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Refuses JSON that nests too deeply or holds too many values, before any is built. Syntax is left to the parser. */
export function checkJsonShape(bytes: Uint8Array): void {
  const { jsonLevels, jsonValues } = REQUEST_LIMITS;
  let [levels, values, inText] = [0, 0, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (inText) {
      if (byte === BACKSLASH) at++;
      else if (byte === QUOTE) inText = false;
    } else if (byte === QUOTE) inText = true;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) levels--;
    else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (byte !== COMMA && ++levels > jsonLevels)
        throw invalidField('body', `it is nested more than ${jsonLevels} levels deep`);
      if (++values > jsonValues)
        throw new ApiProblem('too-large', `The body holds more than ${jsonValues} JSON values.`);
    }
  }
}
