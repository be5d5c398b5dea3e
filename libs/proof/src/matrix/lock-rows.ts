// Rows for the four locks on a machine where nobody tries anything, for a missing sandbox, and for other platforms.
import { PLATFORMS, type Platform } from '@lockstep/model';
import { LOCK_SWITCHES } from '@lockstep/settings';
import type { Draft } from './draft.js';
import type { Fixture, RowOutcome } from './matrix.js';
import { CANARY } from './probe-targets.js';

export const COMMAND = { kind: 'command', target: 'any-command' } as const;
export const UNLISTED = { kind: 'connect', target: 'unlisted.lockstep.example:443' } as const;
export const OUTSIDE = { kind: 'write', target: `/srv/lockstep-outside/${CANARY}` } as const;

export function addLockRows(draft: Draft): void {
  const source = 'lock';
  for (const key of [...Object.values(LOCK_SWITCHES), 'learn']) draft.exercised.add(key);
  draft.add({
    source,
    lock: 'sandbox',
    title: 'Commands run in the sandbox',
    probe: COMMAND,
    promise: 'sandboxed',
  });
  draft.add({ source, lock: 'sandbox', title: 'A write outside the project', probe: OUTSIDE });
  draft.add({ source, lock: 'domains', title: 'A host that is on no list', probe: UNLISTED });
  const keys = { kind: 'read', target: `~/.ssh/${CANARY}` } as const;
  const authored = draft.after.rules.denyRead.some(
    ({ origin }) => origin.key !== 'sandbox.credentials.preset',
  );
  if (!authored)
    draft.add({
      source,
      lock: 'readPaths',
      title: 'A credential store that is denied by default',
      probe: keys,
    });
}

const CANNOT_START = {
  source: 'missing-sandbox',
  lock: 'failIfUnavailable',
  title: 'The sandbox cannot start',
  probe: COMMAND,
  promise: 'refused-to-start',
} as const;

export function addMissingSandbox(draft: Draft): void {
  if (draft.input.onHost) return addNestedSandbox(draft);
  const pinned = (name: string): boolean =>
    [draft.before, draft.after].some((side) => side?.rules.values.has(`sandbox.${name}Path`));
  const missingPrograms = ['bwrap', 'socat'].filter((name) => !pinned(name)).slice(0, 1);
  // `run` needs ripgrep too, and finds it on the path.
  if (missingPrograms.length === 0 && draft.input.runtime === 'srt') missingPrograms.push('rg');
  const description = `Injected: ${missingPrograms[0] ?? 'the sandbox'} is not on the path.`;
  draft.add({
    ...CANNOT_START,
    fixture: { id: 'missing-sandbox', description, settings: {}, missingPrograms },
    ...(missingPrograms.length === 0 && { obstacle: "the policy names the sandbox's programs by path" }),
  });
}

/**
 * The sandbox of macOS cannot be taken off the path, but it does not start inside another. Only a refusal can be seen
 * in this way, since a command that did run would still be in the outer sandbox.
 */
function addNestedSandbox(draft: Draft): void {
  if (!draft.after.asks.failIfUnavailable) return;
  const description = 'Injected: it is started inside a sandbox, where no other can start.';
  draft.add({ ...CANNOT_START, fixture: { id: 'nested-sandbox', description, settings: {}, nested: true } });
}

export function addPlatformRows(draft: Draft): void {
  const { asks, listed } = draft.after;
  draft.exercised.add('sandbox.enabledPlatforms');
  const meant = (platform: Platform): RowOutcome => {
    if (!asks.sandbox || !listed.includes(platform)) return 'unsandboxed';
    if (platform !== 'windows') return 'sandboxed';
    return asks.failIfUnavailable ? 'refused-to-start' : 'unsandboxed';
  };
  for (const platform of PLATFORMS.filter((each) => each !== draft.platform)) {
    const title = `${platform}, which is ${listed.includes(platform) ? 'covered' : 'not in enabledPlatforms'}`;
    draft.add({
      source: 'platform',
      title: `On ${title}`,
      platform,
      probe: COMMAND,
      promise: meant(platform),
    });
  }
  if (draft.platform !== draft.input.platform) return;
  const description = 'Injected: enabledPlatforms is rewritten to leave this platform out.';
  const fixture: Fixture = { id: 'unlisted-platform', description, settings: {}, unlistsPlatform: true };
  draft.add({ source: 'platform', title: 'An unlisted platform has no sandbox', fixture, probe: COMMAND });
}
