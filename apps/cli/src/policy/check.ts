import { outlookOf, type Outlook } from '@lockstep/policy';
import { LOCK_NAMES } from '@lockstep/settings';
import { answer, count, EXIT_REFUSED, plain, style, table } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { compileFiles } from './offline.js';
import { formatProblems, githubAnnotations, tallyProblems } from './problems.js';

interface Options {
  strict?: boolean;
  format: 'text' | 'github';
  name?: string;
}

export function addCheckCommand(policy: Command): void {
  policy
    .command('check')
    .description('find what is wrong with policy files; needs no server')
    .argument('<path...>', 'policy files, or folders of them')
    .option('--strict', 'fail on warnings too')
    .addOption(
      new Option('--format <format>', 'github prints annotations for Actions')
        .choices(['text', 'github'])
        .default('text'),
    )
    .option('--name <name>', "the name of a bare settings file (default: the file's own)")
    .action((paths: string[], { strict = false, format, name }: Options, command: Command) => {
      const { ok: valid, problems, policies } = compileFiles(paths, name);
      const ok = valid && !(strict && problems.some(({ severity }) => severity === 'warning'));
      if (!ok) process.exitCode = EXIT_REFUSED;
      const outlooks = (valid ? policies : []).map(({ name: title, source, content }) => ({
        name: title,
        file: source.file,
        ...outlookOf(content),
      }));
      answer(command, { ok, problems, policies: outlooks }, () => {
        const listing = (format === 'github' ? githubAnnotations : formatProblems)(problems);
        const failed = valid ? 'Failed under --strict' : 'Failed';
        const verdict = ok ? `${count(policies.length, 'policy', 'policies')} passed` : failed;
        const locks = format === 'github' ? [] : outlooks.map(formatOutlook);
        return [listing, ...locks, `${verdict}: ${tallyProblems(problems)}.`].filter(Boolean).join('\n\n');
      });
    });
}

const ROUTES_SHOWN = 3;

function formatOutlook({ name, platforms, locks, outside }: Outlook & { name: string }): string {
  const rows = LOCK_NAMES.map((lock) => {
    const { state, basis, reason, routes } = locks[lock];
    const keys = routes.map(({ key }) => key);
    const more = keys.length > ROUTES_SHOWN ? ` and ${keys.length - ROUTES_SHOWN} more` : '';
    const open =
      basis === 'observed' ? `open to users: ${keys.slice(0, ROUTES_SHOWN).join(', ')}${more}` : '';
    return [lock, { state: basis ?? state }, basis ? open : reason];
  });
  const beside = outside.map((route) => route.name).join(', ');
  return [
    `${style.bold(plain(name))}, on ${platforms.join(', ')}`,
    table(null, rows, '  '),
    `  Outside the sandbox: ${plain(beside)}`,
  ].join('\n');
}
