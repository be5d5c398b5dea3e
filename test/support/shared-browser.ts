// Vitest's global setup: one Chromium for the run. A connection sees only its own contexts, and closing it closes them.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  export interface ProvidedContext {
    /** The address to connect to. */
    chromium: string;
  }
}

export default async function shareBrowser(project: TestProject) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  // The same engine without a desktop browser's windows, which takes half the time.
  const found = ['chromium-headless-shell', 'chromium'].flatMap((name) =>
    folders.map((each) => join(each, name)),
  );
  const executablePath = process.env.CHROMIUM ?? found.find((file) => existsSync(file));
  if (!executablePath) throw new Error('Install chromium, or set CHROMIUM to its path.');
  const server = await chromium.launchServer({
    executablePath,
    host: '127.0.0.1',
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  project.provide('chromium', server.wsEndpoint());
  return () => server.close();
}
