// What the importers of each format share: their input, their result and their notes.
import { decoderFor } from '@lockstep/encoding';
import { LockstepError, type JsonObject } from '@lockstep/model';
import { parseSettingsFile } from '@lockstep/targets';

/** A registry export spends more than twelve bytes on each character of a value. */
export const MAX_IMPORT_BYTES = 16 * 1024 * 1024;

export interface ImportFile {
  file: string;
  bytes: Uint8Array;
}

/** Settings from one place. Of several, a later one wins. */
export interface Layer {
  file: string;
  settings: JsonObject;
}

/** Something that did not carry over as it was. It never holds a value of `env`. */
export interface ImportNote {
  file: string;
  /** Dotted; empty for the whole file. */
  key: string;
  message: string;
}

export type AddNote = (key: string, message: string) => void;

export function cannotImport(file: string, why: string): LockstepError {
  return new LockstepError('invalid-import', `${file}: ${why}`);
}

export function textOf({ file, bytes }: ImportFile): string {
  const decoder = decoderFor(bytes, { fatal: true });
  try {
    return decoder.decode(bytes);
  } catch {
    throw cannotImport(
      file,
      `It is not valid ${decoder.encoding.toUpperCase()}: it is cut short, binary, or in a legacy encoding. Save it as UTF-8.`,
    );
  }
}

/** JSON as the client reads it. Null for an empty text. */
export function clientJson({ file, bytes }: ImportFile): JsonObject | null {
  const content = parseSettingsFile(bytes);
  if (content.state !== 'invalid') return content.state === 'read' ? content.settings : null;
  const { line, column, reason } = content;
  throw cannotImport(
    file,
    `At line ${line}, column ${column}, ${reason}. The client refuses to start with it; mend it first.`,
  );
}
