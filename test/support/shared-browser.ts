// Vitest's global setup: one Chromium for the run. A connection sees only its own contexts, and closing it closes them.
import { chromium } from 'playwright-core';
import type { TestProject } from 'vitest/node';
import { chromiumOptions } from './chromium.js';

declare module 'vitest' {
  export interface ProvidedContext {
    /** The address to connect to. */
    chromium: string;
  }
}

export default async function shareBrowser(project: TestProject) {
  const server = await chromium.launchServer({ ...chromiumOptions(), host: '127.0.0.1' });
  project.provide('chromium', server.wsEndpoint());
  return () => server.close();
}
