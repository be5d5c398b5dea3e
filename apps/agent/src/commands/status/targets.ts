import { LOCK_NAMES, type Runtimes } from '@lockstep/model';
import { plain, style, table } from '@lockstep/terminal';

export function codexPart({ codex }: Runtimes): string {
  if (!codex) return '';
  const { locks, file, clients } = codex;
  return [
    `${style.bold('Codex CLI')} (${plain(file.path)}: ${file.state})`,
    table(
      ['lock', 'state', 'basis', 'reason'],
      LOCK_NAMES.map((name) => [name, locks[name], locks[name].basis ?? '-', locks[name].reason]),
    ),
    clients.length === 0
      ? 'No Codex client was found, so its locks are judged for a current one.'
      : table(
          null,
          clients.map(({ version, path }) => [version ?? 'unknown', path]),
          '  ',
        ),
  ].join('\n');
}
