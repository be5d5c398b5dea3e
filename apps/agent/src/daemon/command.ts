import { lockFile } from '@lockstep/disk';
import { answer, CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../machine/root.js';
import { STATE } from '../state/files.js';
import { readIdentity } from '../state/identity.js';
import { Daemon } from './daemon.js';
import { log } from './log.js';

export function addDaemonCommand(program: Command): void {
  program
    .command('daemon')
    .description('follow the server, keep the policy installed and report, until stopped')
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('daemon');
      const { device, server } = readIdentity(root);
      const lock = await lockFile(root.host(STATE.daemonLock));
      if (!lock)
        throw new CommandError('already-running', 'A lockstep-agent daemon is already running here.');

      const daemon = new Daemon(root);
      for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.once(signal, () => daemon.stop());
      log('info', 'started', `Following ${server} as device ${device}.`);
      await daemon.run();
      lock.release();
      log('info', 'stopped', 'Stopped.');
      answer(command, { stopped: true }, () => '');
    });
}
