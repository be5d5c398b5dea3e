// Vitest's global setup: one PostgreSQL for the run, with a migrated template that databases.ts copies.
import { DataSource } from 'typeorm';
import type { TestProject } from 'vitest/node';
import { DATABASE_OPTIONS } from '../../apps/server/src/platform/database/schema.js';
import { startPostgres } from './postgres.js';

declare module 'vitest' {
  export interface ProvidedContext {
    postgres: { url: string; template: string };
  }
}

export default async function sharePostgres(project: TestProject) {
  // Each project that needs it runs this, and the first provides for all.
  if (project.getProvidedContext().postgres) return undefined;
  const postgres = await startPostgres();
  try {
    const template = await postgres.createDatabase();
    const source = await new DataSource({ ...DATABASE_OPTIONS, url: template }).initialize();
    await source.runMigrations().finally(() => source.destroy());
    project.vitest.provide('postgres', { url: postgres.url, template });
  } catch (error) {
    await postgres.stop();
    throw error;
  }
  return () => postgres.stop();
}
