import { ConfigModule, ConfigService } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { readEnvironment } from './environment.js';
import type { ServerConfig } from './server-config.js';

/** Has a context of its own, because the HTTP adapter needs the TLS settings before the application exists. */
export async function loadConfig(): Promise<ServerConfig> {
  const context = await NestFactory.createApplicationContext(
    // A `.env` in whichever folder the server is started from must not steer it.
    await ConfigModule.forRoot({
      ignoreEnvFile: true,
      load: [() => ({ server: readEnvironment(process.env) })],
    }),
    { logger: false, abortOnError: false },
  );
  const config = context.get(ConfigService).getOrThrow<ServerConfig>('server');
  await context.close();
  return config;
}
