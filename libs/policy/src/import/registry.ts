// A .reg file, as regedit exports it or as people write it.
import type { JsonObject } from '@lockstep/model';
import { clientJson, cannotImport, type AddNote } from './layer.js';

export const REGISTRY_HEADER = /^\s*(Windows Registry Editor Version|REGEDIT4)/i;
const POLICY_KEY = /^(?:HKEY_(LOCAL_MACHINE|CURRENT_USER)|HK(LM|CU))\\SOFTWARE\\Policies\\ClaudeCode\\?$/i;

/** The settings that applying the file would put in force: the machine's, or else the user's. */
export function readRegistry(file: string, text: string, addNote: AddNote): JsonObject {
  const lines = text.split(/\r\n?|\n/);
  const hives = new Map<string, JsonObject | null>();
  let hive: string | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at]?.trim() ?? '';
    const [, deleted, key] = /^\[(-?)([^\]]*)\]/.exec(line) ?? [];
    if (key !== undefined) {
      hive = POLICY_KEY.test(key) ? (/^HK(LM|EY_L)/i.test(key) ? 'HKLM' : 'HKCU') : undefined;
      if (hive && deleted) hives.delete(hive);
      if (deleted) hive = undefined;
      if (!POLICY_KEY.test(key))
        addNote('', `The key at line ${at + 1} is left out: the client does not read it.`);
    }
    const [assignment, name = ''] = /^"([^"]*)"\s*=\s*/.exec(line) ?? [];
    if (!hive || assignment === undefined) continue;
    if (name.toLowerCase() !== 'settings') {
      addNote(name, 'Left out: the client reads only the value Settings.');
      continue;
    }
    const place = `${file}, the value at line ${at + 1}`;
    const parts = [line.slice(assignment.length)];
    // Bytes go on after a backslash, and text until its closing quote.
    const isText = parts[0]?.startsWith('"') === true;
    const goesOn = (part = ''): boolean =>
      isText
        ? !part
            .slice(parts.length === 1 ? 1 : 0)
            .replace(/\\./g, '')
            .includes('"')
        : part.endsWith('\\');
    while (goesOn(parts.at(-1)) && at + 1 < lines.length) parts.push(lines[++at]?.trim() ?? '');
    const json = valueText(place, parts.join('\n'), /^\s*REGEDIT4/i.test(text));
    if (!isText && /%\w+%/.test(json))
      addNote('', 'A %VARIABLE% in the value is kept as written, not expanded.');
    hives.set(hive, clientJson({ file: place, bytes: Buffer.from(json) }));
  }
  const [machine, user] = [hives.get('HKLM'), hives.get('HKCU')];
  const settings = machine && (!user || Object.keys(machine).length > 0) ? machine : user;
  if (!settings)
    throw cannotImport(
      file,
      'It sets no value Settings under HKEY_LOCAL_MACHINE\\SOFTWARE\\Policies\\ClaudeCode.',
    );
  if (user && settings !== user)
    addNote('', "The HKEY_CURRENT_USER settings are left out: the machine's shadow them.");
  return settings;
}

function valueText(place: string, written: string, isAnsi: boolean): string {
  if (written === '-') return '';
  if (written.startsWith('"')) {
    const end = written.replace(/\\[^]/g, '__').indexOf('"', 1);
    if (end < 0 || !/^\s*(;|$)/.test(written.slice(end + 1)))
      throw cannotImport(place, 'The text is not closed, or a quote inside it lacks its backslash.');
    return written.slice(1, end).replace(/\\(["\\])/g, '$1');
  }
  const digits = /^hex\([12]\):/i.test(written) ? written.slice(7).replace(/[\s,\\]/g, '') : null;
  if (digits === null) throw cannotImport(place, 'Settings must be text: quoted, hex(1) or hex(2).');
  if (/[^\da-f]/i.test(digits) || digits.length % (isAnsi ? 2 : 4) !== 0)
    throw cannotImport(place, 'The bytes are not hexadecimal, or are cut short.');
  return Buffer.from(digits, 'hex')
    .toString(isAnsi ? 'latin1' : 'utf16le')
    .split('\0', 1)
    .join('');
}
