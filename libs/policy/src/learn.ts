// The policy key `learn`: how it is checked and compared.
import { bindsTarget, DEFAULT_TARGET, note, warning, type PolicyContent, type Remark } from '@lockstep/model';
import { isOn, SANDBOX } from '@lockstep/settings';
import { TARGETS, type Change } from '@lockstep/targets';
import type { PolicyTest } from './policy-test.js';
import { coveredPlatforms, unmetTests, type UnmetTest } from './run-tests.js';

export const LEARN = 'learn';

/** `isOwn` says whether this file sets the key. A child that inherits it is told only that it learns. */
export function* checkLearn(content: PolicyContent, isOwn: boolean): Generator<Remark> {
  if (!content.learn) return;
  const at = [isOwn ? LEARN : 'extends'];
  if (!isOn(content.settings, SANDBOX)) {
    yield warning(
      'never-applies',
      at,
      'Nothing is learned, because the sandbox is off.',
      `Set ${SANDBOX} to true.`,
    );
    return;
  }
  const message =
    'The policy learns: the domain lock is off, and unlisted hosts are let through and recorded.';
  yield note(
    'learning',
    at,
    message,
    `Review them with "lockstep policy suggest", then ${isOwn ? 'remove learn' : 'set learn to false'}.`,
  );
  if (content.extensions?.confine !== true) {
    const message =
      "Claude Code's commands learn through the launcher, which this policy does not install. Their unlisted hosts stay blocked.";
    yield warning('learn-needs-launcher', at, message, 'Set extensions.confine to true.');
  } else if (isOwn && coveredPlatforms(content.settings).includes('macos')) {
    const message =
      "On macOS, Claude Code's shell commands do not learn: their unlisted hosts stay blocked, and are recorded as blocked.";
    yield warning(
      'learn-not-on-macos',
      at,
      message,
      'People there can ask for an exception, or run the command under "lockstep-agent run". If that will do, list learn-not-on-macos under acceptWarnings.',
    );
  }
  if (isOwn && bindsTarget(content, 'codex'))
    yield note(
      'codex-not-granted',
      at,
      'Codex does not learn: its unlisted hosts stay blocked, and are recorded as blocked.',
    );
}

/**
 * The unmet tests. One that fails only because the policy learns is only a note, so that it can stay for the day of
 * enforcing. But a test that a parent enforces is a guard on its children, and still fails.
 */
export function unmetWhileLearning(
  content: PolicyContent,
  tests: readonly PolicyTest[],
  guards: readonly PolicyTest[],
): UnmetTest[] {
  const unmet = unmetTests(content, tests);
  const failed = unmet.filter(({ fails }) => fails && content.learn);
  if (failed.length === 0) return unmet;
  const anyway = unmetTests(
    { ...content, learn: undefined },
    failed.map(({ test }) => test),
  );
  return unmet.map((each) => {
    if (!failed.includes(each) || anyway.some(({ test, fails }) => fails && test === each.test)) return each;
    if (guards.includes(each.test)) return { ...each, whileLearning: true };
    const message = each.message.replace(' fails: ', ' is not met while the policy learns: ');
    return { ...each, fails: false, whileLearning: true, message };
  });
}

/** A diff's examples come from the settings alone, so one may call a host blocked that learning lets through. */
export function isUndoneByLearning(
  example: NonNullable<Change['example']>,
  sides: Record<'before' | 'after', PolicyContent | null>,
): boolean {
  const { kind, target, platform } = example;
  return (['before', 'after'] as const).some((side) => {
    const content = sides[side];
    if (!content?.learn || example[side] !== 'blocked' || kind !== 'connect') return false;
    return (
      TARGETS[DEFAULT_TARGET].evaluate(content, { platform }).explain({ kind, target }).outcome !== 'blocked'
    );
  });
}

export function* learnChanges(before: PolicyContent | null, after: PolicyContent): Generator<Change> {
  if (before?.learn && after.learn && !before.extensions?.confine && after.extensions?.confine) {
    const message =
      "With the launcher, Claude Code's commands now learn too: their unlisted hosts are let through.";
    yield { key: LEARN, direction: 'widens', message };
  }
  if (before?.learn === after.learn) return;
  yield after.learn
    ? {
        key: LEARN,
        direction: 'widens',
        message:
          'The policy learns: the domain lock is off, and unlisted hosts are let through and recorded.',
      }
    : {
        key: LEARN,
        direction: 'tightens',
        message: 'The policy stops learning: unlisted hosts are blocked.',
      };
}
