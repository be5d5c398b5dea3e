// The daemon's entry. It loads none of the other commands, so that it stays small.
import { runAgent } from '../host/program.js';
import { addDaemonCommand } from './command.js';

runAgent([addDaemonCommand]);
