import type { Reporter, TestModule } from 'vitest/node';

/** In CI a skipped test is a failure: a suite that did not run has shown nothing. */
export default class NoSkips implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    if (!process.env.CI) return;
    const skipped = modules.flatMap((module) => [...module.children.allTests('skipped')]);
    for (const test of skipped) console.error(`Skipped in CI: ${test.fullName}`);
    if (skipped.length > 0) process.exitCode = 1;
  }
}
