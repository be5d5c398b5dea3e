import { defineConfig } from 'vitest/config';

const slow = { testTimeout: 120_000, hookTimeout: 180_000 };

export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    maxWorkers: 2,
    reporters: ['default', './test/support/no-skips.ts'],
    projects: [
      {
        extends: true,
        test: { name: 'unit', include: ['{apps,libs,scripts}/**/*.test.ts'], testTimeout: 60_000 },
      },
      {
        extends: true,
        test: { name: 'programs', include: ['test/**/*.test.ts'], exclude: ['test/clients/**'], ...slow },
      },
      { extends: true, test: { name: 'clients', include: ['test/clients/*.test.ts'], ...slow } },
    ],
  },
});
