import { accessSync, constants, lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { makeFolder, writeAtomic } from '@lockstep/disk';
import { proxyUrl, readAuthority, serverUrl } from '@lockstep/protocol';
import { answer, CommandError, plain, style, table } from '@lockstep/terminal';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { addLabel, durationSeconds, wholeNumber } from '../arguments.js';
import { bundleFiles, STEPS, type BundleFile } from './bundle.js';
import { TOOLS, type Tool } from './enrollment.js';
import { NO_TEAM_ID } from './steps.js';
import { isLocal, makeToken, takeToken, type Grant, type TokenFlags } from './token.js';

interface Flags extends TokenFlags {
  for: Tool;
  out: string;
  ca?: string;
  proxy?: string;
  teamId?: string;
  helpUrl?: string;
  force?: boolean;
}

export function addMdmCommands(program: Command): void {
  program
    .command('mdm')
    .description('ship the agent through a device management tool')
    .command('bundle')
    .description('write the enrolment settings, profiles, compliance scripts and steps for one tool')
    .addOption(new Option('--for <tool>', 'the tool').choices(TOOLS).makeOptionMandatory())
    .requiredOption('--out <dir>', 'the folder to write to')
    .option('--label <key=value>', 'a label for each device that it enrols; repeat for more', addLabel)
    .option('--uses <n>', 'how many devices the token may enrol', wholeNumber(1), 100)
    .addOption(
      new Option('--expires <time>', 'how long the token lasts, in s, m, h or d')
        .argParser(durationSeconds)
        .default(durationSeconds('30d'), '30d'),
    )
    .addOption(
      new Option(
        '--token <token>',
        'use this enrolment token and make none; "-" reads it from stdin',
      ).conflicts(['label', 'uses', 'expires']),
    )
    .option(
      '--server <url>',
      "where devices reach the server (default: the server's public address)",
      serverUrl,
    )
    .option('--ca <file>', "the server's private certificate authority")
    .option('--proxy <url>', 'the HTTP proxy through which devices reach the server', proxyUrl)
    .option('--team-id <id>', 'the Apple Team ID that signed the package, for Full Disk Access', appleTeamId)
    .option(
      '--help-url <url>',
      'where Intune sends a user whose device fails (default: the server)',
      webAddress,
    )
    .option('--force', 'replace the files of an earlier bundle')
    .action(bundle);
}

async function bundle(flags: Flags, command: Command): Promise<void> {
  const folder = resolve(flags.out);
  const ca = flags.ca === undefined ? undefined : readAuthority(flags.ca);
  const filesFor = ({ settings, terms }: Pick<Grant, 'settings' | 'terms'>): BundleFile[] =>
    bundleFiles({
      tool: flags.for,
      settings: { ...settings, ca: ca ?? settings.ca, proxy: flags.proxy },
      teamId: flags.teamId,
      helpUrl: flags.helpUrl,
      terms,
    });
  // Before a token is made, so that a refusal leaves none behind.
  prepareFolder(folder, flags.force ? [] : filesFor({ settings: { server: '', token: '', ca }, terms: '' }));
  const grant = await (flags.token === undefined ? makeToken(flags) : takeToken(flags.token, flags));
  const files = filesFor(grant);
  write(folder, files, grant);

  const { settings, enrollment, approval } = grant;
  const warnings = [
    ...(isLocal(settings.server)
      ? [`No other machine can reach ${settings.server}. For a fleet, make the bundle with --server URL.`]
      : []),
    ...(flags.for !== 'linux' && flags.proxy?.includes('@')
      ? ["Any account on a Mac or a Windows device can read the proxy's password."]
      : []),
    ...(flags.for === 'linux' || flags.teamId ? [] : [NO_TEAM_ID]),
  ];
  const listed = files.map(({ name, mode }) => ({ name, holdsToken: mode === 0o600 }));
  const value = {
    shipped: !approval,
    folder,
    server: settings.server,
    enrollment,
    approval,
    files: listed,
    warnings,
  };
  answer(command, value, () =>
    [
      plain(`Wrote to ${folder}, for ${settings.server}:`),
      table(
        null,
        listed.map(({ name, holdsToken }) => [name, holdsToken ? 'holds the token' : '']),
        '  ',
      ),
      '',
      `${approval ? `${style.bold(style.yellow('NOT shipped:'))} it waits for a second person. ` : ''}${plain(grant.terms)}`,
      plain(`Next, follow ${join(folder, STEPS)}`),
    ].join('\n'),
  );
  for (const warning of warnings) process.stderr.write(`warning: ${plain(warning)}\n`);
}

function prepareFolder(folder: string, mustBeNew: BundleFile[]): void {
  let taken: BundleFile[];
  try {
    makeFolder(folder, 0o700);
    accessSync(`${folder}/.`, constants.W_OK);
    taken = mustBeNew.filter(({ name }) => lstatSync(join(folder, name), { throwIfNoEntry: false }));
  } catch (cause) {
    const why = (cause as NodeJS.ErrnoException).code;
    throw new CommandError('unwritable', `${folder} is not a folder that can be written (${why}).`, {
      cause,
    });
  }
  if (taken.length === 0) return;
  const names = taken.map(({ name }) => name).join(', ');
  throw new CommandError(
    'exists',
    `${folder} already holds ${names}. Choose another folder, or pass --force.`,
  );
}

function write(folder: string, files: BundleFile[], { enrollment }: Grant): void {
  try {
    for (const { name, text, mode } of files) writeAtomic(join(folder, name), text, mode);
  } catch (cause) {
    const revoke = enrollment ? ` Revoke its token: lockstep enrollment revoke ${enrollment.id}` : '';
    throw new CommandError('unwritable', `The bundle is incomplete: ${(cause as Error).message}.${revoke}`, {
      cause,
    });
  }
}

function appleTeamId(text: string): string {
  if (/^[A-Z0-9]{10}$/.test(text)) return text;
  throw new InvalidArgumentError(
    'A Team ID is ten capital letters and digits. "codesign -dv FILE" shows it.',
  );
}

function webAddress(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text).href;
  throw new InvalidArgumentError('Give an address such as https://help.example.com.');
}
