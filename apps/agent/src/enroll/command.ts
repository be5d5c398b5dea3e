import { readAuthority } from '@lockstep/protocol';
import { answer, CommandError, plain } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { Root } from '../machine/root.js';
import { describeSync } from '../sync/command.js';
import { sync } from '../sync/sync.js';
import { enroll } from './enroll.js';

interface Flags {
  server: string;
  token: string;
  ca?: string;
  replace?: boolean;
}

export function addEnrollCommand(program: Command): void {
  program
    .command('enroll')
    .description('join a server, then sync')
    .requiredOption('--server <url>', "the server's address")
    .addOption(
      new Option('--token <token>', 'an enrolment token')
        .env('LOCKSTEP_ENROLLMENT_TOKEN')
        .makeOptionMandatory(),
    )
    .option('--ca <file>', "a private certificate authority, in PEM, to trust instead of the system's")
    .option('--replace', 'join as a new device, even if this machine is enrolled or revoked')
    .action(async (flags: Flags, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('enroll');
      const { device, server } = await enroll(root, {
        server: flags.server,
        token: flags.token.trim(),
        ca: flags.ca === undefined ? undefined : readAuthority(flags.ca),
        replace: flags.replace === true,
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
          'To follow changes as they are published, run: lockstep-agent daemon',
        ].join('\n'),
      );
    });
}
