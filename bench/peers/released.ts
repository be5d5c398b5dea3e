// The newest release's own programs, so that a benchmark can time them beside today's.
import { buildRelease } from '../../test/release/harness/build.js';
import { allReleases } from '../../test/release/harness/release.js';

/** Builds the release once, and gives its folder. That has `bin/` and `dist/` as a checkout does. */
export function releasedBuild(): Promise<string> {
  const newest = allReleases().at(-1);
  if (!newest) throw new Error('No release is recorded in test/release.');
  return buildRelease(newest.commit, ['server', 'cli', 'agent']);
}
