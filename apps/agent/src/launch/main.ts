import { config } from 'zod';
import { runAgent } from '../host/program.js';
import { addLaunchCommand } from './command.js';
import { addRunCommand } from './run/command.js';

// Each schema is used once or twice, so compiling it costs more than it saves.
config({ jitless: true });
runAgent([addRunCommand, addLaunchCommand]);
