// Every way in which today's programs differ from a release on purpose. Anything else fails the tests, and so
// does an entry that no longer explains anything. Keep each as narrow as it can be, and put it in CHANGELOG.md.
import type { Difference } from './harness/compare.js';

export interface Intended {
  why: string;
  /** Matches `where` as a failing test prints it. */
  where: RegExp;
  /** Narrows it to these values. */
  when?: (difference: Difference) => boolean;
}

const isReworded = ({ was, is }: Difference) => typeof was === 'string' && typeof is === 'string';

const OBSERVED =
  'An agent that does not look at extensions cannot vouch for `enforced`, so it shows as `observed`.';
const isLowered = ({ was, is }: Difference) =>
  (was === 'enforced' && is === 'observed') ||
  (was === 'Managed settings close every known route that they can.' && /Upgrade the agent/.test(is));

const CONFINED = 'Standard and strict hardening now confine extensions, so the same file has other content.';

const SINCE_0_1_0: Intended[] = [
  { why: 'It is the version of the agent that runs.', where: / LockstepVersion$/, when: isReworded },

  // One entry for each place that stores a basis, so that a migration which skips one leaves its entry unused.
  {
    why: OBSERVED,
    where: /^\/devices(\/[\w-]+| items\[.*\])[ .]locks\.\w+\.(basis|reason)$/,
    when: isLowered,
  },
  {
    why: OBSERVED,
    where: /^\/devices\/[\w-]+( changes|\/changes items)\[.*\]\.(before\.)?(basis|reason)$/,
    when: isLowered,
  },
  { why: OBSERVED, where: /^\/compliance\/report.*[._]basis$/, when: isLowered },
  {
    why: OBSERVED,
    where: /^\/compliance\/.*(enforcedMs|enforced_seconds)$/,
    when: ({ is }) => Number(is) === 0,
  },
  { why: OBSERVED, where: /^\/overview locks\.\w+\.held:enforced$/, when: ({ is }) => is === 0 },
  { why: OBSERVED, where: /^\/overview locks\.\w+\.held:observed$/, when: ({ was, is }) => is === was + 5 },
  {
    why: 'Extensions are judged by the locks now, and are no longer listed one by one as outside the sandbox.',
    where: /^\/compliance\/report\.(json revisions\[.*\]\.outside|csv outside-sandbox)/,
  },
  {
    why: 'The reasons for strict hardening speak of confinement.',
    where: /^\/policies\/finance\/hardening additions\[.*\]\.why$/,
    when: isReworded,
  },

  {
    why: "The monitored revision targets Codex, and the release's agent compared Claude Code's settings alone.",
    where: /^\/monitors\/legacy devices\.incomplete$/,
    when: ({ was, is }) => was === 0 && is === 1,
  },

  {
    why: CONFINED,
    where: /^digests baseline$/,
    when: ({ is }) => is === '8b86c461547df89f0fcfd5d371899319bf6103721acd178ba007cf4f810a54ca',
  },
  {
    why: CONFINED,
    where: /^digests engineering$/,
    when: ({ is }) => is === 'cb2e2c7e5bed94a5747d388e961997dd18d16e3087fc8b9934ea1f05560a2d2c',
  },
  {
    why: CONFINED,
    where: /^digests strict$/,
    when: ({ is }) => is === '69294851260225979673fe18d473d0ca7bd51af748c4a259cadbc4c77ba7446a',
  },
  {
    why: `${CONFINED} A publish that waits for approval is bound to its old digest, so it goes stale.`,
    where: /^\/approvals items\[.*\]\.(state|comment)$/,
    when: ({ was, is }) =>
      (was === 'pending' && is === 'stale') || (was === null && /has changed since/.test(is)),
  },
  {
    why: 'That stale publish no longer awaits anyone.',
    where: /^\/overview\/awaiting changes\.(total|oldest\[[^\]]*\])$/,
    when: ({ was, is }) => (was === 3 && is === 2) || (was?.kind === 'policy.publish' && is === undefined),
  },
];

/** By the version of the release. */
export const INTENDED: Record<string, Intended[]> = { '0.1.0': SINCE_0_1_0 };
