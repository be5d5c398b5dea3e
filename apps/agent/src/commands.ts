// The entry of every command but `run`, the launcher and the daemon, which are listed here only for `--help`.
import { addActivityCommand } from './commands/activity.js';
import { addDoctorCommand } from './commands/doctor/command.js';
import { addEnrollCommand } from './commands/enroll/command.js';
import { addExplainCommand } from './commands/explain.js';
import { addImportCommand } from './commands/import/command.js';
import { addBrokerCommands } from './commands/broker/command.js';
import { addProveCommand } from './commands/prove/command.js';
import { addRequestCommands } from './commands/request/command.js';
import { addStatusCommand } from './commands/status/command.js';
import { addSyncCommand } from './commands/sync.js';
import { addThreadCommands } from './commands/thread/command.js';
import { addUninstallCommand } from './commands/uninstall.js';
import { addDaemonCommand } from './daemon/command.js';
import { runAgent } from './host/program.js';
import { addRunCommand } from './launch/run/command.js';

runAgent([
  addStatusCommand,
  addDoctorCommand,
  addExplainCommand,
  addActivityCommand,
  addRunCommand,
  addProveCommand,
  addRequestCommands,
  addThreadCommands,
  addEnrollCommand,
  addSyncCommand,
  addImportCommand,
  addDaemonCommand,
  addUninstallCommand,
  addBrokerCommands,
]);
