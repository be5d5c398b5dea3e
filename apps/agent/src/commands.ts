// The entry of every command but `run`, the launcher and the daemon, which are listed here only for `--help`.
import { groupsFor, type CommandGroups } from '@lockstep/terminal';
import { runAgent } from './host/program.js';

const GROUPS: CommandGroups = [
  [['status'], async () => (await import('./commands/status/command.js')).addStatusCommand],
  [['doctor'], async () => (await import('./commands/doctor/command.js')).addDoctorCommand],
  [['explain'], async () => (await import('./commands/explain.js')).addExplainCommand],
  [['activity'], async () => (await import('./commands/activity.js')).addActivityCommand],
  [['run'], async () => (await import('./launch/start/command.js')).addRunCommand],
  [['prove'], async () => (await import('./commands/prove/command.js')).addProveCommand],
  [['request', 'requests'], async () => (await import('./commands/request/command.js')).addRequestCommands],
  [['thread'], async () => (await import('./commands/thread/command.js')).addThreadCommands],
  [['enroll'], async () => (await import('./commands/enroll/command.js')).addEnrollCommand],
  [['sync'], async () => (await import('./commands/sync.js')).addSyncCommand],
  [['import'], async () => (await import('./commands/import/command.js')).addImportCommand],
  [['daemon'], async () => (await import('./daemon/command.js')).addDaemonCommand],
  [['uninstall'], async () => (await import('./commands/uninstall.js')).addUninstallCommand],
  [['answer', 'blocked'], async () => (await import('./commands/broker/command.js')).addBrokerCommands],
];

const [first, , afterRoot] = process.argv.slice(2);
void groupsFor(GROUPS, first === '--root' ? afterRoot : first).then(runAgent);
