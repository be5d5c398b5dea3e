// Extensions as `status` shows them.
import { EXTENSION_STATES, type Extension } from '@lockstep/model';
import { count, plain, style, table } from '@lockstep/terminal';
import type { Trust } from '@lockstep/trust';
import { ownActivity } from '../../activity/history.js';
import { hintFor } from '../../exceptions/hint.js';
import type { Root } from '../../host/root.js';

const SHOWN_FOR_MS = 86_400_000;
const MOST_SHOWN = 20;

export interface RefusedHost {
  at: string;
  /** The extension, or `WebFetch`. */
  program: string;
  /** `HOST:PORT`. */
  target: string;
  /** What to ask for, and whom. */
  help: string[];
}

/**
 * The hosts that the caller's own extensions were refused in the last day, newest first and each once. The client hides
 * most of an extension's stderr.
 */
export function refusedHosts(root: Root, trust: Trust | null): RefusedHost[] {
  const content = trust?.grant?.revision.content;
  if (!content) return [];
  const since = new Date(Date.now() - SHOWN_FOR_MS);
  const latest = new Map<string, Omit<RefusedHost, 'help'>>();
  for (const { kind, target, outcome, extension, lastAt: at } of ownActivity(root, since).counts) {
    const program = kind === 'fetch' ? 'WebFetch' : extension;
    if (program && outcome === 'blocked' && at >= since.toISOString() && !latest.has(`${program} ${target}`))
      latest.set(`${program} ${target}`, { at, program, target });
  }
  return [...latest.values()]
    .slice(0, MOST_SHOWN)
    .map((refusal) => ({ ...refusal, help: hintFor(content, { kind: 'domain', value: refusal.target }) }));
}

export function extensionsPart(extensions: readonly Extension[], omitted: number, all: boolean): string {
  if (extensions.length === 0) return '';
  const title = style.bold('Extensions');
  const more = omitted > 0 ? [`${count(omitted, 'more extension')} did not fit.`] : [];
  if (!all) {
    const tally = EXTENSION_STATES.flatMap((state) => {
      const amount = extensions.filter((each) => each.state === state).length;
      return amount > 0 ? `${amount} ${state}` : [];
    });
    return [`${title}: ${tally.join(', ')} (--all lists them).`, ...more].join(' ');
  }
  const rows = extensions.map(({ kind, name, state, permitted, user, file }) => [
    kind,
    name,
    permitted ? `${state}, permitted` : state,
    user,
    file,
  ]);
  return [title, table(null, rows, '  '), ...more].join('\n');
}

export function refusedPart(refused: readonly RefusedHost[]): string {
  if (refused.length === 0) return '';
  return [
    style.bold('Hosts that your extensions were refused in the last day'),
    ...refused.flatMap(({ at, program, target, help }) => [
      `  ${plain(`${target}, for ${program}, at ${at}`)}`,
      ...help.map((line) => `    ${plain(line)}`),
    ]),
    '  To give a host to one MCP server alone, ask for it under extensions.mcpServers in the policy.',
  ].join('\n');
}
