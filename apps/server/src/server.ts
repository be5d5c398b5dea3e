import { VERSION } from '@lockstep/protocol';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { AppModule, ENTITIES } from './app.module.js';
import { DeviceCredentials } from './devices/index.js';
import { LocalAccess, PersonCredentials } from './identity/index.js';
import { ClockWatch } from './operations/index.js';
import {
  createAdapter,
  FleetChanges,
  Gate,
  keepFilesSpare,
  listen,
  Log,
  openDatabase,
  pauseAfterLease,
  Receipts,
  serveConsole,
  type ServerConfig,
} from './platform/index.js';

/** How long calls in progress may take to finish once the server is told to stop. */
const SHUTDOWN_GRACE_MS = 8000;

export interface Server {
  /** Logs the `listening` line, which tells a supervisor that the server is ready. */
  announce(): void;
  stop(): Promise<void>;
}

export async function startServer(config: ServerConfig): Promise<Server> {
  const log = new Log(config.logLevel);
  const database = await openDatabase(config, ENTITIES, log);
  const adapter = createAdapter(config);
  const app = await NestFactory.create<NestFastifyApplication>(AppModule.on(config, log, database), adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  const fastify = adapter.getInstance();
  app.get(Gate).guard(fastify, { people: app.get(PersonCredentials), devices: app.get(DeviceCredentials) });
  app.get(Receipts).keep(fastify);
  if (!config.behindProxy) pauseAfterLease(fastify);
  await serveConsole(fastify);
  await app.get(ClockWatch).start();
  await app.init();
  keepFilesSpare(fastify.server, log);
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
