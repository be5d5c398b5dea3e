import { createHash } from 'node:crypto';
import { LockstepError, type Json, type JsonObject } from '@lockstep/model';

/** Written here because the agent bundles this library, and would carry a whole XML parser with a package's writer. */
export function propertyList(value: JsonObject): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
    '<plist version="1.0">',
    ...elementLines(value),
    '</plist>\n',
  ].join('\n');
}

function elementLines(value: Json): string[] {
  const around = (tag: string, lines: string[]): string[] =>
    lines.length === 0 ? [`<${tag}/>`] : [`<${tag}>`, ...lines.map((line) => `\t${line}`), `</${tag}>`];
  if (value === null) return [];
  if (typeof value === 'boolean') return [`<${value}/>`];
  if (typeof value === 'string') return [`<string>${xmlText(value)}</string>`];
  if (typeof value === 'number')
    return [Number.isSafeInteger(value) ? `<integer>${value}</integer>` : `<real>${value}</real>`];
  if (Array.isArray(value)) return around('array', value.flatMap(elementLines));
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return around(
    'dict',
    entries.flatMap(([key, item]) => [`<key>${xmlText(key)}</key>`, ...elementLines(item)]),
  );
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };

export function xmlText(text: string): string {
  if (/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(text)) {
    const message =
      'A setting holds a control character or half of a surrogate pair, which an XML property list cannot.';
    throw new LockstepError('unrenderable', message);
  }
  return text.replace(/[&<>\r]/g, (character) => ENTITIES[character] ?? character);
}

/** A version 8 UUID, as RFC 9562 makes one from a name with SHA-256. */
export function uuidOf(name: string): string {
  const hex = createHash('sha256').update(`lockstep ${name}`).digest('hex').toUpperCase();
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
