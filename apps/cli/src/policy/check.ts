import { answer, count, EXIT_REFUSED } from '@lockstep/terminal';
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
      answer(command, { ok, problems }, () => {
        const listing = (format === 'github' ? githubAnnotations : formatProblems)(problems);
        const failed = valid ? 'Failed under --strict' : 'Failed';
        const verdict = ok ? `${count(policies.length, 'policy', 'policies')} passed` : failed;
        return `${listing && `${listing}\n\n`}${verdict}: ${tallyProblems(problems)}.`;
      });
    });
}
