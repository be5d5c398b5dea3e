// The entry of `run` and of the launcher. It loads none of the other commands, so that both start quickly.
import type { Command } from 'commander';
import { config } from 'zod';
import { runAgent } from '../host/program.js';
import { Root } from '../host/root.js';
import { addRunCommand } from './run/command.js';
import { exitWith } from './run/notices.js';

/** Only the launcher and the broker call it. */
function addLaunchCommand(program: Command): void {
  program
    .command('launch', { hidden: true })
    .argument(
      '<words...>',
      'one command line from the client; or "hook" or "activity", and the name of one of our own',
    )
    .action(async ([line = '', hook]: string[], _: unknown, command: Command) => {
      const root = Root.of(command);
      if (hook === 'git-broker') return exitWith((await import('./run/git-broker.js')).answerGit(root));
      if (line === 'activity' && hook !== undefined)
        return exitWith((await import('./activity/hook.js')).runActivityHook(root, hook));
      if (hook === 'learning-proxy')
        return exitWith((await import('./extension/learning-proxy.js')).runLearningProxy(root));
      if (hook !== undefined)
        return exitWith((await import('./extension/own-hooks.js')).runOwnHook(root, hook));
      return exitWith((await import('./extension/launch.js')).launch(root, line));
    });
}

// Each schema is used once or twice, so compiling it costs more than it saves.
config({ jitless: true });
runAgent([addRunCommand, addLaunchCommand]);
