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
  for (const key of Object.values(LOCK_SWITCHES)) draft.exercised.add(key);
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

export function addMissingSandbox(draft: Draft): void {
  const pinned = (name: string): boolean =>
    [draft.before, draft.after].some((side) => side?.rules.values.has(`sandbox.${name}Path`));
  const missingPrograms = ['bwrap', 'socat'].filter((name) => !pinned(name)).slice(0, 1);
  // `run` needs ripgrep too, and finds it on the path.
  if (missingPrograms.length === 0 && draft.input.runtime === 'srt') missingPrograms.push('rg');
  const description = `Injected: ${missingPrograms[0] ?? 'the sandbox'} is not on the path.`;
  draft.add({
    source: 'missing-sandbox',
    lock: 'failIfUnavailable',
    title: 'The sandbox cannot start',
    fixture: { id: 'missing-sandbox', description, settings: {}, missingPrograms },
    probe: COMMAND,
    promise: 'refused-to-start',
    ...(missingPrograms.length === 0 && { obstacle: "the policy names the sandbox's programs by path" }),
  });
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
