// Turns the bytes of a file that a person saved into text. Only `parseSettingsFile` does not come here, because it
// must accept exactly what Claude Code accepts.
import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { analyse } from 'chardet';

/** chardet's other answers are guesses from the language, and it can rank them above a correct one of these. */
const UNICODE = ['UTF-8', 'UTF-16LE', 'UTF-16BE'];
/** Enough to recognise UTF-16. chardet takes about a quarter of a second for each megabyte. */
const SAMPLE_BYTES = 256;

export interface DecoderOptions {
  /** Makes `decode` throw at bytes that are not valid, instead of writing U+FFFD. */
  fatal?: boolean;
  /** The encoding of a file that is not Unicode. With this, the whole file is examined. */
  legacy?: 'windows-1252';
}

/**
 * A decoder for UTF-8, or UTF-16 in either byte order, which drops a byte order mark.
 * @param bytes The file, or the first chunk of a stream.
 */
export function decoderFor(bytes: Uint8Array, { fatal = false, legacy }: DecoderOptions = {}): TextDecoder {
  const found = analyse(bytes.subarray(0, SAMPLE_BYTES)).find(({ name }) => UNICODE.includes(name));
  const name = found?.name ?? 'UTF-8';
  return new TextDecoder(legacy && name === 'UTF-8' && !isUtf8(bytes) ? legacy : name, { fatal });
}
