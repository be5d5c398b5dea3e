import { readFileSync } from 'node:fs';
import { parseSettingsFile } from '../sources/parse.js';
import { explainer } from './explain.js';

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
  return JSON.parse(readFileSync(new URL(`../../../../test/fixtures/${name}`, import.meta.url), 'utf8'));
}

/** A file's content is an object, raw text or `{$base64}`. */
export function source(scope, file, content, kind?): any {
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

/** The evaluator's outcome for each probe of a recorded case, in which every name resolves to loopback. */
export function predict({ files, probes }: any, more: any = {}): string[] {
  const explain = explainer({ runtime: 'claude-code', ...PLACE, sources: sourcesOf(files), ...more });
  return probes.map(({ kind, target }) => explain({ kind, target, addresses: ['127.0.0.1'] }).outcome);
}
