import { lockFile } from '@lockstep/disk';
import { answer, CommandError } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../host/root.js';
import { onWatchShortage, type Shortage } from '../host/watcher.js';
import { markDaemonRunning } from '../state/daemon-status.js';
import { STATE } from '../state/files.js';
import { keepStateFolders } from '../state/folders.js';
import { hasIdentity, readIdentity } from '../state/identity.js';
import { describeWatchShortage, recordWatchShortage } from '../state/watch-shortage.js';
import { Daemon } from './daemon.js';
import { log, logTo } from './log.js';

export function addDaemonCommand(program: Command): void {
  program
    .command('daemon')
    .description('enrol if need be, follow the server, keep the policy installed and report, until stopped')
    .option('--log-file <file>', 'log there instead of on stderr, and keep one older file beside it')
    .action(async ({ logFile }: { logFile?: string }, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('daemon');
      if (logFile !== undefined) logTo(logFile);
      if (hasIdentity(root)) readIdentity(root);
      else keepStateFolders(root);
      const lock = await lockFile(root.host(STATE.daemonLock));
      if (!lock)
        throw new CommandError('already-running', 'A lockstep-agent daemon is already running here.');

      keepRecord(root, null);
      onWatchShortage((shortage) => announce(root, shortage));
      const presence = await markDaemonRunning(root);
      const stopping = new AbortController();
      for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.once(signal, () => stopping.abort());
      if (await becomeEnrolled(root, stopping.signal)) await follow(root, stopping.signal);
      keepRecord(root, null);
      presence?.release();
      lock.release();
      log('info', 'stopped', 'Stopped.');
      answer(command, { stopped: true }, () => '');
    });
}

async function becomeEnrolled(root: Root, stop: AbortSignal): Promise<boolean> {
  return hasIdentity(root) || (await import('./enroll-unattended.js')).awaitEnrollment(root, stop);
}

function follow(root: Root, stop: AbortSignal): Promise<void> {
  const daemon = new Daemon(root);
  stop.addEventListener('abort', () => daemon.stop());
  return daemon.run();
}

function announce(root: Root, shortage: Shortage | null): void {
  keepRecord(root, shortage);
  if (shortage === null) return log('info', 'watching', 'File watches work again, so polling has ended.');
  const { message, fix } = describeWatchShortage(shortage);
  log('warn', 'out-of-watches', `${message} ${fix}`);
}

function keepRecord(root: Root, shortage: Shortage | null): void {
  try {
    recordWatchShortage(root, shortage);
  } catch {
    // As on a full disk. The log still says it, and the daemon must go on keeping the policy.
  }
}
