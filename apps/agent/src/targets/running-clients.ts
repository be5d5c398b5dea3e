// Finds clients among an account's processes, wherever they are installed, and keeps their places for later scans.
import type { Account } from '../host/accounts.js';
import type { Files } from '../host/files.js';
import type { ClientPlace, RunningProcess } from '../host/processes.js';

const MAX_PLACES = 50;

/**
 * The clients that this account runs now, and those of `remembered` that are still installed. Call it with the
 * account's own rights, and keep the result as the next scan's `remembered`.
 */
export function findClientPlaces(
  files: Files,
  account: Account,
  processes: readonly RunningProcess[],
  remembered: readonly ClientPlace[],
): ClientPlace[] {
  const running = processes
    .filter(({ uid }) => uid === account.uid)
    .flatMap((each): ClientPlace[] => {
      const path = each.program()?.executable ?? '';
      if (/\/claude(\/versions\/[^/]+|\.exe)?$/.test(path)) return [{ target: 'claude-code', path }];
      return path.endsWith('/codex') ? [{ target: 'codex', path }] : [];
    });
  const kept = remembered.filter(({ path }) => files.find(path).stats);
  return [...new Map([...running, ...kept].map((place) => [place.path, place])).values()].slice(
    0,
    MAX_PLACES,
  );
}
