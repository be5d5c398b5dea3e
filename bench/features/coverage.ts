// What the cases leave out, found from the programs' own lists of commands, routes and pages.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as protocol from '@lockstep/protocol';
import { AGENT, CHECKOUT, LOCKSTEP, run } from '../../test/support/programs.js';
import type { Case } from './cases.js';

export async function uncovered(cases: Case[], calls: string[]): Promise<Record<string, string[]>> {
  const lines = (through: 'cli' | 'agent' | 'page'): string[] =>
    cases.flatMap((each) => each[through]?.[0] ?? []);
  const routes = Object.entries(protocol)
    .flatMap(([name, group]) => (name.endsWith('Routes') ? (Object.values(group) as protocol.Route[]) : []))
    .map(({ method, path }) => `${method} ${path}`);
  const table = readFileSync(join(CHECKOUT, 'apps/console/src/shell/routes.tsx'), 'utf8');
  const pages = [...table.matchAll(/\bpage\(\s*'([^']+)'/g)].map(([, path = '']) => path);
  return {
    '`lockstep`': unmatched(await commandsOf(LOCKSTEP), lines('cli')),
    '`lockstep-agent`': unmatched(await commandsOf(AGENT), lines('agent')),
    routes: unmatched(routes, calls),
    pages: unmatched(pages, lines('page')),
  };
}

/** In a pattern, `:name` stands for any one part of a path. */
function unmatched(patterns: string[], lines: string[]): string[] {
  return patterns.filter((pattern) => {
    const start = new RegExp(`^${pattern.replace(/:\w+/g, '[^/]+')}([ ?]|$)`);
    return !lines.some((line) => start.test(line));
  });
}

async function commandsOf(program: string): Promise<string[]> {
  const listed = async (...words: string[]): Promise<string[]> => {
    const [, list = ''] = (await run(process.execPath, [program, ...words, '--help'])).stdout.split(
      'Commands:',
    );
    return [...list.matchAll(/^ {2}(?!help\b)([a-z][\w-]*)/gm)].map(([, name = '']) => name);
  };
  const commands: string[] = [];
  for (const name of await listed()) {
    const inner = await listed(name);
    commands.push(...(inner.length > 0 ? inner.map((each) => `${name} ${each}`) : [name]));
  }
  return commands;
}
