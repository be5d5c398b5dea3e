// The built console in real Chromium, against a real server on PostgreSQL.
import { tokenRoutes, type Role } from '@lockstep/protocol';
import axe from 'axe-core';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, inject } from 'vitest';
import { migratedDatabase } from '../support/databases.js';
import { startServer, type ServerOptions, type TestServer } from '../support/server.js';

export interface Site {
  server: TestServer;
  /** The server's database. */
  databaseUrl: string;
  /** A new browser at `path`, signed in with `token`: the first admin's unless given, and nobody's if null. */
  open(path: string, token?: string | null, options?: BrowserContextOptions): Promise<Page>;
  /** A new person's token. */
  tokenFor(role: Role, name?: string): Promise<string>;
}

/**
 * One server for a test file, and its own connection to the run's Chromium. A test fails if one of its pages throws, breaks the content
 * security policy, opens a dialog or asks another host for anything.
 */
export function useConsole(serverOptions?: () => Promise<ServerOptions>): Site {
  let browser: Browser;
  const faults: string[] = [];
  const site = {
    async open(path, token = site.server.token, options = {}) {
      const baseURL = site.server.url;
      const context = await browser.newContext({
        baseURL,
        viewport: { width: 1024, height: 800 },
        reducedMotion: 'reduce',
        ...options,
      });
      context.setDefaultTimeout(30_000);
      if (token) {
        const headers = { authorization: `Bearer ${token}` };
        expect((await context.request.post('/v1/sign-in/browser', { headers })).status()).toBe(200);
      }
      const page = await context.newPage();
      page.on('pageerror', (error) => faults.push(String(error.stack)));
      page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
      page.on('dialog', (dialog) => {
        if (dialog.type() !== 'beforeunload') faults.push(`A dialog opened: ${dialog.message()}`);
        void dialog.accept();
      });
      page.on('request', (request) => {
        const url = request.url();
        const foreign = url.startsWith('http') && !url.startsWith(`${baseURL}/`);
        if (foreign && !request.isNavigationRequest()) faults.push(`Asked for ${url}`);
      });
      await page.goto(path);
      return page;
    },
    tokenFor: async (role, name = `${role}-1`) =>
      (await site.server.client.call(tokenRoutes.create, { body: { name, role } })).token,
  } as Site;

  beforeAll(async () => {
    browser = await chromium.connect(inject('chromium'));
    site.databaseUrl = await migratedDatabase();
    site.server = await startServer({ databaseUrl: site.databaseUrl, ...(await serverOptions?.()) });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(faults.splice(0)).toEqual([]);
  });
  afterAll(() => Promise.all([browser?.close(), site.server?.remove()]));
  return site;
}

/** Waits until the page has its heading and nothing is loading. */
export async function settled(page: Page) {
  await page.locator('h1').waitFor();
  await page.locator('[aria-label=Loading]').first().waitFor({ state: 'detached' });
}

/** No serious or critical axe finding, and nothing wider than the window. */
export async function expectAccessible(page: Page) {
  await settled(page);
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const { violations }: axe.AxeResults = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  const serious = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`),
    );
  expect(serious, page.url()).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth'), page.url()).toBeLessThan(
    1,
  );
}
