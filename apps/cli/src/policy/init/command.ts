// `policy init`: a company's first folder of policies, and the CI job that publishes it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { compilePolicies, type PolicySource } from '@lockstep/policy';
import { answer, askLine, canAsk, CommandError, plain, style, usageError } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { quote } from 'shell-quote';
import { addText } from '../../arguments.js';
import { formatProblems } from '../../policy-files/problems.js';
import { policyFilesIn } from '../../policy-files/read.js';
import {
  LANGUAGES,
  readGitHosts,
  readHelpContact,
  readLanguages,
  readMirrors,
  type Answers,
} from './answers.js';
import { CI_SYSTEMS, JOBS, type CiSystem } from './jobs.js';
import { tailored } from './tailor.js';

/** The package's own folder, seen from the built program in dist/apps/cli. */
const READY = join(__dirname, '../../../policies');
const PUBLIC_FORGES = ['github.com', 'gitlab.com', 'bitbucket.org'];

interface Flags {
  gitHost?: string[];
  mirror?: string[];
  language?: string[];
  helpContact?: string;
  learn?: boolean;
  ci?: CiSystem;
}

export function addInitCommand(policy: Command): void {
  policy
    .command('init')
    .description(
      'write a folder of policies for your company, with their tests and a CI job; needs no server',
    )
    .argument('[folder]', 'where to make policies/', '.')
    .option('--git-host <host>', 'your git server, as a host or a URL; repeat it for more', addText)
    .option('--mirror <host>', 'a host that packages come from, or "none"; repeat it for more', addText)
    .option(
      '--language <names>',
      `whose download caches are writable: ${LANGUAGES.join(', ')} (default: all)`,
      addText,
    )
    .option('--help-contact <text>', 'whom a blocked developer should ask')
    .option('--learn', 'start by letting unlisted hosts through and recording them')
    .addOption(
      new Option(
        '--ci <system>',
        'the job to write (default: gitlab if a git host has that word, else github)',
      ).choices(CI_SYSTEMS),
    )
    .action(init);
}

async function init(place: string, flags: Flags, command: Command): Promise<void> {
  // `policy init policies` means that folder, as it does to every other command.
  const folder = basename(resolve(place)) === 'policies' ? place : join(place, 'policies');
  // Before the questions, so that nobody answers them for nothing.
  refuseUnlessFree(folder);
  const answers = { ...(await answersFrom(flags)), learn: flags.learn === true };
  const policies = readdirSync(READY)
    .filter((name) => name.endsWith('.yaml'))
    .sort()
    .map((name) => ({
      file: join(folder, name),
      text: tailored(readFileSync(join(READY, name), 'utf8'), answers),
    }));
  refuseUnlessSound(policies);
  const ci = flags.ci ?? (answers.gitHosts.some(({ name }) => name.includes('gitlab')) ? 'gitlab' : 'github');
  const job = jobFor(ci, folder);
  const written = job ? [...policies, job] : policies;
  writeAllOrNone(written);

  const files = written.map(({ file }) => file);
  const notes = notesOn(answers);
  const result = {
    folder,
    files,
    gitHosts: answers.gitHosts.map(({ entry }) => entry),
    mirrors: answers.mirrors.map(({ entry }) => entry),
    languages: answers.languages,
    helpContact: answers.helpContact ?? null,
    learn: answers.learn,
    ci,
    notes,
  };
  answer(command, result, () =>
    [
      'Wrote:',
      ...files.map((file) => `  ${file}`),
      '',
      `Every policy opens ${[...new Set([...result.gitHosts, ...result.mirrors])].join(', ')}.`,
      ...notes,
      '',
      'Read the files, and delete those of teams that you do not have. Then:',
      `  lockstep policy check ${quote([folder])} --strict`,
      ...(answers.learn
        ? [
            `  lockstep policy publish ${quote([folder])}   # installs them, and records unlisted hosts`,
            `  lockstep policy suggest engineering --write ${quote([folder])}   # once people have worked for a while`,
            'To enforce the hosts, remove learn: true from baseline.yaml and publish again.',
          ]
        : [
            `  lockstep policy publish ${quote([folder])} --monitor   # installs nothing`,
            'Once in force, they block every other host. To learn first which hosts people use, add learn: true to baseline.yaml.',
          ]),
      ...(job
        ? [
            `The top of ${job.file} lists the variables that it needs. With them, a merge puts the policies in force.`,
          ]
        : []),
    ]
      .map(plain)
      .join('\n'),
  );
}

/** A person is asked for what the flags leave out, unless they gave all that has no default. */
async function answersFrom({ gitHost, mirror, language, helpContact }: Flags): Promise<Answers> {
  const given = {
    gitHosts: gitHost && readGitHosts(gitHost.join()),
    mirrors: mirror && readMirrors(mirror.join()),
    languages: language && readLanguages(language.join()),
    helpContact: readHelpContact(helpContact ?? ''),
  };
  const { gitHosts, mirrors } = given;
  if (gitHosts && mirrors) return { ...given, gitHosts, mirrors, languages: given.languages ?? LANGUAGES };
  if (!canAsk()) {
    const missing = [...(gitHosts ? [] : ['--git-host HOST']), ...(mirrors ? [] : ['--mirror HOST'])];
    throw usageError(
      `Give ${missing.join(' and ')}, or run this on a terminal to be asked. Nothing was written.`,
    );
  }
  process.stderr.write(
    'Give a host or a URL, and separate several with commas. Ctrl-C stops, and writes nothing.\n',
  );
  return {
    gitHosts: gitHosts ?? (await ask('Your git host, such as git.example.com', readGitHosts)),
    mirrors: mirrors ?? (await ask('Your package mirrors or registries, or "none"', readMirrors)),
    languages: given.languages ?? (await ask(`Languages, of ${LANGUAGES.join(', ')} [all]`, readLanguages)),
    helpContact:
      given.helpContact ?? (await ask('Whom a blocked developer should ask [skip]', readHelpContact)),
  };
}

async function ask<T>(question: string, read: (text: string) => T): Promise<T> {
  for (;;) {
    const typed = await askLine(question);
    try {
      return read(typed);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      process.stderr.write(`  ${style.yellow(plain(error.message))}\n`);
    }
  }
}

function notesOn({ gitHosts, mirrors, helpContact, learn }: Answers): string[] {
  const shared = PUBLIC_FORGES.filter((forge) =>
    [...gitHosts, ...mirrors].some(({ name }) => name === forge),
  );
  return [
    ...shared.map(
      (name) =>
        `Anyone can own a repository on ${name}, so data can leave that way, for contractors and CI too.`,
    ),
    ...(mirrors.length === 0 ? ['With no mirror, commands can download no package.'] : []),
    ...(learn
      ? [
          "On macOS, Claude Code's shell commands do not learn: their unlisted hosts are blocked, and recorded as such.",
        ]
      : []),
    ...(helpContact
      ? []
      : ['Set helpContact in baseline.yaml, so that blocked developers know whom to ask.']),
  ];
}

/** Policies that are there already would be published with these, and could clash with them. */
function refuseUnlessFree(folder: string): void {
  const [first] = existsSync(folder) && statSync(folder).isDirectory() ? policyFilesIn(folder, true) : [];
  if (first !== undefined)
    throw new CommandError(
      'exists',
      `${folder} holds policies already, such as ${first}. Nothing was written: name another folder.`,
    );
}

/** The job fails on a warning, so policies that have one are not written. */
function refuseUnlessSound(policies: PolicySource[]): void {
  const problems = compilePolicies(policies, []).problems.filter(({ severity }) => severity !== 'note');
  if (problems.length === 0) return;
  throw new CommandError(
    'invalid-policy',
    'Nothing was written: with these answers, the policies would not pass their check.',
    {
      text: formatProblems(problems),
      json: { problems },
    },
  );
}

/** CI reads its job from the top of the repository. Outside one, the folder that holds policies/ is taken to be the top. */
function jobFor(ci: CiSystem, folder: string): PolicySource | null {
  const job = JOBS[ci];
  if (!job) return null;
  const top = repositoryOf(resolve(folder)) ?? dirname(resolve(folder));
  const path = relative(top, resolve(folder)).replaceAll(sep, '/') || '.';
  // GitHub would evaluate the first, and a line break would end the command.
  if (/\$\{\{|\p{Cc}/u.test(path))
    throw usageError(`A job cannot name the folder ${path}. Choose another, or give --ci none.`);
  const file = join(folder, relative(resolve(folder), top), job.file);
  if (existsSync(file))
    throw new CommandError(
      'exists',
      `${file} exists already. Nothing was written: give --ci none to write only the policies.`,
    );
  return { file, text: job.text(path) };
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

function writeAllOrNone(files: PolicySource[]): void {
  const made: string[] = [];
  for (const { file, text } of files) {
    try {
      const folder = mkdirSync(dirname(file), { recursive: true });
      if (folder !== undefined) made.push(folder);
      // It follows no link, and replaces nothing.
      writeFileSync(file, '', { flag: 'wx' });
      made.push(file);
      writeFileSync(file, text);
    } catch (error) {
      for (const path of made) rmSync(path, { recursive: true, force: true });
      const { code, message } = error as NodeJS.ErrnoException;
      throw new CommandError(
        code === 'EEXIST' ? 'exists' : 'unwritable',
        `Nothing was written, because ${file} cannot be made (${message}). Name another folder.`,
      );
    }
  }
}
