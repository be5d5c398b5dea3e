import { readFileSync } from 'node:fs';
import { parseSettingsFile } from '../sources/parse.js';
import { explainer } from './explain.js';
import type { Explanation } from '../../probe.js';

export const PLACE = { platform: 'linux', home: '/home/dev', project: '/home/dev/proj' } as const;
export const FILES = {
  managed: '/etc/claude-code/managed-settings.json',
  user: '/home/dev/.claude/settings.json',
  project: '/home/dev/proj/.claude/settings.json',
  local: '/home/dev/proj/.claude/settings.local.json',
  flag: '/home/dev/flags/flag.json',
};
export const DROP_INS = '/etc/claude-code/managed-settings.d';

export function readCases(name: string): any[] {
  return JSON.parse(readFileSync(new URL(`../../../../../test/fixtures/${name}`, import.meta.url), 'utf8'));
}

/** A file's content is an object, raw text or `{$base64}`. */
export function source(scope: string, file: string, content: any, kind?: string): any {
  const text = typeof content === 'string' ? content : JSON.stringify(content);
  const bytes = content?.$base64 ? Buffer.from(content.$base64, 'base64') : Buffer.from(text);
  return { scope, file, ...(kind && { kind }), ...parseSettingsFile(bytes) };
}

export function sourcesOf({ dropIns = {}, ...files }: any): any[] {
  const listed = Object.entries(dropIns).filter(([name]) => !name.includes('/'));
  return [
    ...Object.entries(FILES).flatMap(([scope, file]) =>
      scope in files ? [source(scope, file, files[scope])] : [],
    ),
    ...listed.map(([name, content]) => source('managed', `${DROP_INS}/${name}`, content, 'drop-in')),
  ];
}

/** In the recordings a `.test` name resolves to loopback, and any other to a documentation address. */
export const addressOf = (target: string) => (/\.test\.?:/i.test(target) ? '127.0.0.1' : '203.0.113.10');

/** The evaluator's explanation of each probe of a recorded case. `command` is the line that made the probes. */
export function explainCase({ files, probes, command }: any, more: any = {}): Explanation[] {
  const explain = explainer({ runtime: 'claude-code', ...PLACE, sources: sourcesOf(files), ...more });
  const existing = new Set(
    probes.filter(({ kind }: any) => kind === 'read').map(({ target }: any) => target),
  );
  return probes.map(({ kind, target }: any) =>
    explain({
      kind,
      target,
      command,
      addresses: [addressOf(target)],
      found: existing.has(target) ? 'file' : 'nothing',
    }),
  );
}

export function predict(recorded: any, more: any = {}): string[] {
  return explainCase(recorded, more).map(({ outcome }) => outcome);
}
