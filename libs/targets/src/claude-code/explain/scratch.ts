// The folders that the sandbox leaves writable without any rule.
import { posix } from 'node:path';
import { valueAt } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import type { EffectiveSandbox, SandboxInput } from '../rules/effective-sandbox.js';
import { builtInGrant, type PathRule } from '../rules/path-rules.js';
import { rejectionOf } from '../sources/rejection.js';

const FIXED = /^(\/private)?\/tmp\/claude\/|^\/dev\/(null|stdout|stderr)$/;

/** These stay closed inside a denied folder. */
export function isScratch(path: string, home: string): boolean {
  return FIXED.test(path) || containsPath(posix.join(home, '.npm/_logs'), path);
}

/** For a path in the session's own `claude-UID` folder: its grant, which reopens it in a denied folder too. */
export function temporaryGrants(rules: EffectiveSandbox, input: SandboxInput): (path: string) => PathRule[] {
  const chosen = input.runtime === 'claude-code' ? chosenFolder(rules, input) : undefined;
  const parents = chosen === undefined ? ['/tmp', '/private/tmp'] : [input.realPath?.(chosen) ?? chosen];
  return (path) =>
    parents.flatMap((parent) => {
      const [name = '', below] = posix.relative(parent, path).split('/');
      const isOwn = below !== undefined && /^claude-\d+$/.test(name);
      return isOwn ? [builtInGrant('scratch', posix.join(parent, name))] : [];
    });
}

/** A project's files cannot move it. */
function chosenFolder({ managed }: EffectiveSandbox, { sources }: SandboxInput): string | undefined {
  const loaded = (scope: string): typeof sources =>
    sources.filter((source) => source.scope === scope && !rejectionOf(source)?.certain);
  const files = [...managed.inForce, ...loaded('flag'), ...loaded('user')];
  return ['CLAUDE_CODE_TMPDIR', 'TMPDIR']
    .map((name) =>
      files
        .map((source) => (source.state === 'read' ? valueAt(source.settings, ['env', name]) : undefined))
        .find((value) => value !== undefined),
    )
    .find((value): value is string => typeof value === 'string' && value.startsWith('/'));
}
