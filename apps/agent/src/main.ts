// The first script of the agent when Node runs it from a folder of bundles.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAgent } from './host/bundles/load.js';

startAgent({ folder: __dirname, read: (name) => readFileSync(join(__dirname, name)), require });
