// Declares the `thread` commands.
import { Argument, type Command } from 'commander';

type Commands = typeof import('./actions.js');

/** Loads the code only when a `thread` command runs. */
function action(choose: (commands: Commands, command: Command) => Promise<void>) {
  return async function (this: Command): Promise<void> {
    await choose(await import('./actions.js'), this);
  };
}

export function addThreadCommands(program: Command): void {
  const thread = program.command('thread').description('track pieces of work, which exceptions can end with');
  thread
    .command('add')
    .description('start a thread, or find the open one for the same place')
    .option('--project <dir>', "the project's folder (default: this folder's repository and branch)")
    .option('--worktree <dir>', 'the worktree or separate clone where the work is done')
    .option('--branch <name>', 'the branch whose pull request ends the work')
    .action(action(({ add }, command) => add(command)));
  thread
    .command('list')
    .description("your threads; for root, everyone's")
    .action(action(({ list }, command) => list(command)));
  thread
    .command('sweep')
    .description('look up pull requests now, and settle the threads whose work is over')
    .action(action(({ sweep }, command) => sweep(command)));

  const editing = (name: string, description: string): Command =>
    thread
      .command(name)
      .description(description)
      .addArgument(new Argument('<id>', "the thread's id, or the start of it"))
      .action(action(({ edit }, command) => edit(command)));
  editing('settle', 'close a thread, which ends its exceptions');
  editing('unsettle', 'reopen a thread and keep it open; no exception comes back');
  editing('pin', 'keep a thread from settling by itself').option('--undo', 'unpin it');
  editing('snooze', 'keep a thread from settling for a time')
    .option('--for <time>', 'such as 90m, 12h or 3d', '1d')
    .option('--undo', 'end the snooze');
  editing('archive', 'put a thread away, which ends its exceptions').option('--undo', 'bring it back');
  editing('opt-out', 'turn automatic settling off for a thread').option('--undo', 'turn it on again');
}
