import { expectedLocksOf, type ExpectedLocks } from '@lockstep/policy';
import { LOCK_NAMES, outsideTitle, type ExtensionRules } from '@lockstep/model';
import { answer, count, EXIT_REFUSED, plain, style, table } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { compileFiles } from '../policy-files/compile.js';
import { formatProblems, githubAnnotations, tallyProblems } from '../policy-files/problems.js';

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
      const checked = (valid ? policies : []).map(({ name: title, source, content }) => ({
        name: title,
        file: source.file,
        ...expectedLocksOf(content),
        extensions: content.extensions ?? { confine: false },
      }));
      answer(command, { ok, problems, policies: checked }, () => {
        const listing = (format === 'github' ? githubAnnotations : formatProblems)(problems);
        const failed = valid ? 'Failed under --strict' : 'Failed';
        const verdict = ok ? `${count(policies.length, 'policy', 'policies')} passed` : failed;
        const locks = format === 'github' ? [] : checked.map(formatLocks);
        return [listing, ...locks, `${verdict}: ${tallyProblems(problems)}.`].filter(Boolean).join('\n\n');
      });
    });
}

const ROUTES_SHOWN = 5;

type Checked = ExpectedLocks & { name: string; extensions: ExtensionRules };

function formatLocks({ name, platforms, locks, outside, extensions }: Checked): string {
  const rows = LOCK_NAMES.map((lock) => {
    const { state, basis, reason } = locks[lock];
    return [lock, { state }, basis ?? reason];
  });
  // The locks mostly share their routes, so each is named once. The launcher's has a line of its own.
  const routes = new Set(
    Object.values(locks).flatMap((lock) => (lock.basis ? lock.routes : []).map(({ key }) => key)),
  );
  routes.delete('extensions.confine');
  const more = routes.size > ROUTES_SHOWN ? ` and ${routes.size - ROUTES_SHOWN} more (see --json)` : '';
  const facts = [
    `Extensions: ${extensionsText(extensions)}`,
    ...(routes.size > 0
      ? [`Open, and watched by the scan: ${[...routes].slice(0, ROUTES_SHOWN).join(', ')}${more}`]
      : []),
    ...(outside.length > 0 ? [`Outside the sandbox: ${outside.map(outsideTitle).join(', ')}`] : []),
  ];
  return [
    `${style.bold(plain(name))}, on ${platforms.join(', ')}`,
    table(null, rows, '  '),
    ...facts.map((fact) => `  ${plain(fact)}`),
  ].join('\n');
}

function extensionsText({ confine, mcpServers = [], unconfined = [] }: ExtensionRules): string {
  if (!confine) return 'not confined, so each hook or MCP server that the client would start breaks a lock';
  return [
    'confined',
    ...(mcpServers.length > 0 ? [`more hosts for ${count(mcpServers.length, 'server')}`] : []),
    ...(unconfined.length > 0 ? [`${count(unconfined.length, 'command line')} left unconfined`] : []),
  ].join('; ');
}
