import { writeFileSync } from 'node:fs';
import { proxyUrl, readAuthority, type RequestFile } from '@lockstep/protocol';
import { answer, CommandError, plain, usageError } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { Root } from '../../host/root.js';
import { sync } from '../../round/sync.js';
import { fileText } from '../../state/files.js';
import { describeSync } from '../sync.js';
import { enroll } from './enroll.js';
import { makeRequest } from './first-lease.js';
import type { EnrollmentSettings } from './settings.js';

interface Flags {
  server?: string;
  token?: string;
  ca?: string;
  proxy?: string;
  replace?: boolean;
  request?: string;
}

export function addEnrollCommand(program: Command): void {
  program
    .command('enroll')
    .description('join a server, then sync')
    .option(
      '--server <url>',
      "the server's address; with no token either, both come from the enrolment settings",
    )
    .addOption(new Option('--token <token>', 'an enrolment token').env('LOCKSTEP_ENROLLMENT_TOKEN'))
    .option('--ca <file>', "a private certificate authority, in PEM, to trust instead of the system's")
    .option('--proxy <url>', 'an HTTP proxy, which is stored and used in the place of HTTPS_PROXY')
    .option('--replace', 'join as a new device, even if this machine is enrolled or revoked')
    .option('--request <file>', 'with no network: write a request for "lockstep devices admit" instead')
    .action(async (flags: Flags, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('enroll');
      const settings = {
        ...(await settingsFrom(root, flags)),
        ...(flags.ca !== undefined && { ca: readAuthority(flags.ca) }),
        ...(flags.proxy !== undefined && { proxy: proxyUrl(flags.proxy) }),
      };
      if (flags.request !== undefined) {
        writeRequest(flags.request, await makeRequest(root, settings, flags.replace === true));
        return answer(command, { request: flags.request }, () =>
          plain(
            `Wrote ${flags.request}, which holds the token. An administrator answers it with: lockstep devices admit FILE --out LEASE`,
          ),
        );
      }
      const { device, server } = await enroll(root, {
        ...settings,
        ifEnrolled: flags.replace ? 'replace' : 'update',
      });
      const enrolled = `Enrolled with ${server} as device ${device}.`;
      const result = await sync(root).catch((error: unknown) => {
        if (!(error instanceof CommandError)) throw error;
        throw new CommandError(error.code, `${enrolled} But the first sync failed. ${error.message}`);
      });
      answer(command, result, () =>
        [
          plain(enrolled),
          describeSync(result),
          ...(result.retired ? [] : ['To follow changes as they are published, run: lockstep-agent daemon']),
        ].join('\n'),
      );
    });
}

/** A plain write, since removable media may take neither a mode nor a rename. */
function writeRequest(path: string, request: RequestFile): void {
  try {
    writeFileSync(path, fileText(request), { mode: 0o600 });
  } catch (error) {
    throw new CommandError('unwritable', `Cannot write ${path} (${(error as NodeJS.ErrnoException).code}).`);
  }
}

async function settingsFrom(root: Root, { server, token }: Flags): Promise<EnrollmentSettings> {
  if (server !== undefined && token !== undefined)
    return { server, token: token.trim(), ca: undefined, proxy: undefined };
  if (server !== undefined || token !== undefined)
    throw usageError(`The option ${server === undefined ? '--server' : '--token'} is missing.`);
  const found = (await import('./sources.js')).findSettings(root);
  if (found.state === 'read') return found.settings;
  if (found.state === 'absent')
    throw usageError(`Give --server and --token, or put them in ${found.source}.`);
  throw new CommandError(found.code, `Refused ${found.source}: ${found.reason}`);
}
