import { VERSION } from '@lockstep/protocol';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { LocalAccess } from './identity/access/local-access.js';
import { AppModule } from './app.module.js';
import type { ServerConfig } from './platform/config/server-config.js';
import { serveConsole } from './platform/http/serve-console.js';
import { openDatabase } from './platform/database/open-database.js';
import { FleetChanges } from './platform/fleet/fleet-changes.js';
import { createAdapter } from './platform/http/adapter.js';
import { Gate } from './platform/http/gate.js';
import { listen } from './platform/http/listen.js';
import { Log } from './platform/log.js';

/** How long calls in progress may take to finish once the server is told to stop. */
const SHUTDOWN_GRACE_MS = 8000;

export interface Server {
  /** Logs the `listening` line, which tells a supervisor that the server is ready. */
  announce(): void;
  stop(): Promise<void>;
}

export async function startServer(config: ServerConfig): Promise<Server> {
  const log = new Log(config.logLevel);
  const database = await openDatabase(config, log);
  const adapter = createAdapter(config);
  const app = await NestFactory.create<NestFastifyApplication>(AppModule.on(config, log, database), adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  const fastify = adapter.getInstance();
  app.get(Gate).guard(fastify);
  await serveConsole(fastify);
  await app.init();
  const url = await listen(fastify, config);
  await app.get(LocalAccess).open(fastify);

  return {
    announce: () => log.always({ url, version: VERSION, database: database.kind }, 'listening'),
    async stop() {
      log.info({}, 'stopping');
      app.get(Gate).close();
      app.get(FleetChanges).close();
      setTimeout(() => fastify.server.closeAllConnections(), SHUTDOWN_GRACE_MS).unref();
      await app.get(LocalAccess).close();
      await app.close();
      await database.close();
      log.info({}, 'stopped');
    },
  };
}
