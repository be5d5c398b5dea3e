// Extensions as `status` shows them.
import { EXTENSION_STATES, type Extension } from '@lockstep/model';
import { count, plain, style, table } from '@lockstep/terminal';
import type { Trust } from '@lockstep/trust';
import { hintFor } from '../../exceptions/hint.js';
import { callingAccount } from '../../host/accounts.js';
import type { Root } from '../../host/root.js';
import { recentRefusals, type Refusal } from '../../launch/extension/refusals.js';
import { homeOf } from '../../launch/run/caller.js';

export interface RefusedHost extends Refusal {
  /** What to ask for, and whom. */
  help: string[];
}

/** The hosts that the caller's own extensions were refused in the last day. */
export function refusedHosts(root: Root, trust: Trust | null): RefusedHost[] {
  const content = trust?.grant?.revision.content;
  if (!content || !callingAccount(root)) return [];
  return recentRefusals(homeOf(root)).map((refusal) => ({
    ...refusal,
    help: hintFor(content, { kind: 'domain', value: refusal.target }),
  }));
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
      `  ${plain(`${target}, for ${program ?? 'a command'}, at ${at}`)}`,
      ...help.map((line) => `    ${plain(line)}`),
    ]),
    '  To give a host to one MCP server alone, ask for it under extensions.mcpServers in the policy.',
  ].join('\n');
}
