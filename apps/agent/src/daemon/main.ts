import { runAgent } from '../host/program.js';
import { addDaemonCommand } from './command.js';

runAgent([addDaemonCommand]);
