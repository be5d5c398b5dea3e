import { VERSION } from '@lockstep/protocol';
import { runProgram } from '@lockstep/terminal';
import { Command } from 'commander';

const program = new Command('lockstep')
  .description('Author, sign and publish sandbox policies, and see what each device holds.')
  .version(VERSION);

program
  .command('serve')
  .description('start the server; it is configured through the environment')
  .action(async () => {
    await import(new URL('../server/main.js', import.meta.url).href);
  });

await runProgram(program);
