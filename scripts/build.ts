// Builds the programs into dist/apps. With arguments, builds only those: `npm run build -- agent cli`.
import { buildAgent } from './agent-bundles.js';
import { buildCli } from './cli-bundles.js';
import { buildServer } from './server-bundle.js';

const programs: Record<string, () => Promise<unknown>> = {
  server: buildServer,
  console: async () => (await import('vite')).build({ configFile: 'apps/console/vite.config.ts' }),
  cli: buildCli,
  agent: () =>
    buildAgent({
      folder: 'dist/apps/agent',
      first: { main: 'apps/agent/src/main.ts', scanner: 'apps/agent/src/scanner.ts' },
      node: [process.execPath],
    }),
};

const asked = process.argv.slice(2);
await Promise.all(
  (asked.length > 0 ? asked : Object.keys(programs)).map(async (name) => {
    const program = programs[name];
    if (!program)
      throw new Error(`No program is called ${name}. Choose from: ${Object.keys(programs).join(', ')}.`);
    await program();
  }),
);
