import { hasCode } from '@lockstep/model';
import 'reflect-metadata';
import { limitHeapGrowth, loadConfig } from './platform/index.js';
import { startServer } from './server.js';

async function serve(): Promise<void> {
  // The build runs this file as far as this first `await`, to make its bytecode. V8's flags must not change before it.
  const config = await loadConfig();
  limitHeapGrowth();
  const server = await startServer(config);
  let stopping: Promise<void> | undefined;
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      stopping ??= server.stop().then(() => process.exit(0));
    });
  }
  server.announce();
}

serve().catch((error: unknown) => {
  // Only the stack: an error's other properties may hold a query's parameters, or a URL with its password.
  const stack = error instanceof Error ? error.stack : String(error);
  console.error(hasCode(error, 'cannot-start') ? `lockstep: ${error.message}` : stack);
  process.exit(1);
});
