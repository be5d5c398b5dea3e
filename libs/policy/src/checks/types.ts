import { dotted, error, isJsonObject, quoted, type Json, type KeyPath, type Remark } from '@lockstep/model';
import type * as z from 'zod';
import { isCommentKey } from '../spelling.js';
import { admittedKey } from './keys.js';

/** Names the kind of a value and never the value, which may be a secret. */
export function wrongType(at: KeyPath, expected: string, found: Json | undefined, fix?: string): Remark {
  return error(
    'wrong-type',
    at,
    `${dotted(at) || 'The file'} must be ${expected}, not ${kindOf(found)}.`,
    fix,
  );
}

function kindOf(value: Json | undefined): string {
  if (value === null || value === undefined) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object') return 'a mapping';
  return typeof value === 'string' ? 'this text' : `this ${typeof value}`;
}

/** Checks a value against the table's schema, and looks inside its objects for keys that the schema lacks. */
export function checkType(
  value: Json,
  shape: { schema: z.ZodType; type: string },
  at: KeyPath,
  admitted: readonly string[],
): Remark[] {
  const result = shape.schema.safeParse(value);
  if (result.success) return strayKeys(value, result.data as Json, at, admitted);
  return result.error.issues.map(({ path, message }) => {
    if (path.length === 0) {
      const quotedBoolean = typeof value === 'string' && shape.schema.safeParse(true).success;
      return wrongType(
        at,
        shape.type,
        value,
        quotedBoolean ? 'Write true or false, without quotes.' : undefined,
      );
    }
    const inner = [...at, ...(path as KeyPath)];
    const detail = message === 'Invalid input' ? '' : ` (${message.replace(/^Invalid \w+: /, '')})`;
    return error(
      'wrong-type',
      inner,
      `${dotted(inner)} does not fit${detail}: ${dotted(at)} must be ${shape.type}.`,
    );
  });
}

/** zod leaves unknown keys out of its output, so they are what `written` has and `kept` has not. */
function strayKeys(
  written: Json,
  kept: Json | undefined,
  at: KeyPath,
  admitted: readonly string[],
): Remark[] {
  if (Array.isArray(written) && Array.isArray(kept)) {
    return written.flatMap((item, index) => strayKeys(item, kept[index], [...at, index], admitted));
  }
  if (!isJsonObject(written) || !isJsonObject(kept)) return [];
  return Object.entries(written).flatMap(([key, value]) => {
    const inner = [...at, key];
    if (Object.hasOwn(kept, key)) return strayKeys(value, kept[key], inner, admitted);
    if (isCommentKey(key)) return [];
    const name = dotted(inner.filter((step) => typeof step === 'string'));
    if (admitted.includes(name)) return [admittedKey(inner)];
    const fix = `Check its spelling. If it is newer than Lockstep, list ${quoted(name)} under allowUnknownKeys.`;
    return [error('unknown-key', inner, `Unknown key ${quoted(name)}: the client would ignore it.`, fix)];
  });
}
