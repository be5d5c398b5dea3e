import type { Problem } from '@lockstep/model';
import { count, plain, state, style } from '@lockstep/terminal';

/** Each as `file:line:column`, which terminals and editors link, with its key, cause and fix. */
export function formatProblems(problems: readonly Problem[]): string {
  return problems
    .map(({ severity, code, file, line, column, path, message, fix }) => {
      const place = [plain(file), line, ...(column === undefined ? [] : [column])].join(':');
      const heading = `${style.bold(place)}: ${state(severity)} ${style.dim(`[${plain(code)}]`)} ${plain(path)}`;
      return [
        heading.trimEnd(),
        `  ${plain(message)}`,
        ...(fix ? [style.dim(`  Fix: ${plain(fix)}`)] : []),
      ].join('\n');
    })
    .join('\n');
}

/** "1 error, 2 warnings", or "no problems". */
export function tallyProblems(problems: readonly Problem[]): string {
  const tally = ['error', 'warning', 'note'].flatMap((kind) => {
    const amount = problems.filter(({ severity }) => severity === kind).length;
    return amount > 0 ? [count(amount, kind)] : [];
  });
  return tally.join(', ') || 'no problems';
}

/** Workflow commands, which GitHub Actions shows on the lines of a pull request. */
export function githubAnnotations(problems: readonly Problem[]): string {
  const data = (text: string): string => plain(text.replace(/[%\r\n]/g, encodeURIComponent));
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  return problems
    .map(({ severity, code, file, line, column = 1, message, fix }) => {
      const place = `file=${property(file)},line=${line},col=${column},title=${property(code)}`;
      return `::${severity === 'note' ? 'notice' : severity} ${place}::${data(fix ? `${message}\n${fix}` : message)}`;
    })
    .join('\n');
}
