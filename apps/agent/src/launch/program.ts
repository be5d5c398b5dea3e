// The whole command line of `run` and of the launcher. It loads none of the other commands, so that both start quickly.
import type { Command } from 'commander';
import { runAgent } from '../host/program.js';
import { Root } from '../host/root.js';
import { addRunCommand } from './start/command.js';
import { exitWith } from './run/notices.js';
import './run/jitless.js';

/** Only the launcher, the broker and a launch that starts the helper call it. */
function addLaunchCommand(program: Command, failed?: Promise<number>): void {
  program
    .command('launch', { hidden: true })
    .argument(
      '<words...>',
      'one command line from the client; or "hook", "activity" or "helper", and one more word',
    )
    .action(async ([line = '', hook]: string[], _: unknown, command: Command) => {
      const root = Root.of(command);
      if (failed) return exitWith(failed);
      if (hook === undefined)
        return exitWith((await import('./start/run.js')).launchExtension(root.flag, line));
      if (line === 'helper') return exitWith((await import('./helper/serve.js')).serve(root, hook));
      if (line === 'activity')
        return exitWith((await import('./activity/hook.js')).runActivityHook(root, hook));
      if (hook === 'git-broker') return exitWith((await import('./run/git-broker.js')).answerGit(root));
      if (hook === 'learning-proxy')
        return exitWith((await import('./extension/learning-proxy.js')).runLearningProxy(root));
      if (hook === 'session-start' || hook === 'config-change')
        return exitWith((await import('./start/own-hooks.js')).runOwnHook(root, hook));
      return exitWith((await import('./start/web-fetch.js')).checkFetch(root.flag));
    });
}

/** @param failed A launch from this command line that has rejected already, and is only to be reported. */
export function runLaunchProgram(failed?: Promise<number>): void {
  runAgent([(program) => addRunCommand(program, failed), (program) => addLaunchCommand(program, failed)]);
}
