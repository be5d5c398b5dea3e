import { Client, readAuthority, serverRoutes, serverUrl } from '@lockstep/protocol';
import { answer, plain, usageError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { readToken } from './read-token.js';
import { forgetLogin, loginFile, saveLogin } from './saved-login.js';

interface LoginFlags {
  server?: string;
  token?: string;
  ca?: string;
}

export function addSessionCommands(program: Command): void {
  program
    .command('login')
    .description('check a token against a server and remember both')
    .argument('[url]', "the server's address (default: LOCKSTEP_URL)")
    .option('--server <url>', 'the same as the argument')
    .option('--token <token>', 'the token (default: LOCKSTEP_TOKEN, else stdin or a prompt)')
    .option('--ca <file>', "a private certificate authority, in PEM, to trust instead of the system's")
    .action(login);

  program
    .command('logout')
    .description('forget the saved login')
    .action((_: unknown, command: Command) => {
      forgetLogin();
      answer(command, { loggedOut: true }, () => 'Logged out.');
    });
}

async function login(argument: string | undefined, flags: LoginFlags, command: Command): Promise<void> {
  const address = argument ?? flags.server ?? process.env.LOCKSTEP_URL;
  if (!address) throw usageError('Name the server: lockstep login https://lockstep.example.com');
  const url = serverUrl(address);
  const caFile = flags.ca ?? process.env.LOCKSTEP_CA;
  const ca = caFile ? readAuthority(caFile) : undefined;
  const token = (flags.token || process.env.LOCKSTEP_TOKEN || (await readToken())).trim();
  if (token === '') throw usageError('No token was given. Pipe it to stdin, or pass --token.');

  const session = await new Client({ url, token, ca }).call(serverRoutes.session, {});
  saveLogin({ format: 1, url, token, ca });
  answer(command, { url, ...session }, () =>
    plain(`Logged in to ${url} as ${session.name}. The token is saved in ${loginFile()}.`),
  );
}
