// The launcher's first step renames every variable, so that none can steer Node.
import type { Variables } from './environment.js';
import { GIVEN } from '../../targets/claude-code/launcher/static-program.js';

/** The variables as the client set them. This process keeps none. */
export function givenVariables(): Variables {
  const entries = Object.entries(process.env).flatMap(([name, value = '']) =>
    name.startsWith(GIVEN) ? [[name.slice(GIVEN.length), value] as const] : [],
  );
  for (const name of Object.keys(process.env)) delete process.env[name];
  return Object.fromEntries(entries);
}
