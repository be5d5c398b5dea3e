import { posix } from 'node:path';
import { anchorPath, containsPath, matchPath } from '@lockstep/settings';
import { readAccess, writeAccess } from '../rules/access.js';
import { valueOf, type EffectiveSandbox, type SandboxInput } from '../rules/effective-sandbox.js';
import { indexPaths, projectRule, type Match } from '../rules/path-rules.js';
import { BUILT_IN, type Origin } from '../sources/source.js';
import { answer, type Explanation, type Probe } from '../../probe.js';
import { protectedPaths } from './protected-paths.js';

const SCRATCH = /^(\/private)?\/tmp\/claude(-\d+)?\/|^\/dev\/(null|stdout|stderr)$/;
const PUBLIC_SSH_FILE = /^\.ssh\/(known_hosts|allowed_signers|[^/]+\.pub)$/;

const builtIn = (key: string, value: string): Origin => ({ scope: 'managed', file: BUILT_IN, key, value });

type Explainer = (probe: Probe) => Explanation;

export function fileExplainer(rules: EffectiveSandbox, input: SandboxInput): Explainer {
  const { home, realPath = (path: string): string => path } = input;
  const project = posix.resolve('/', input.project);
  const writable = [...rules.allowWrite, projectRule(realPath(project))];
  const matches = indexPaths([...rules.denyRead, ...rules.allowRead, ...rules.denyWrite, ...writable]);
  const place = (path: string): string => anchorPath(path, { home, base: project }).path;
  const guardOf = protectedPaths(input, writable, (path) => realPath(place(path)));

  return ({ kind, target, found }) => {
    const off = ['sandbox.filesystem.disabled', 'sandbox.limits'].map((key) => rules.values.get(key));
    if (off[0]?.value === true)
      return answer('allowed', 'The filesystem rules are switched off.', off[0].origin);
    if (off[1]?.value === 'network') return answer('unknown', 'Only some file rules apply.', off[1].origin);
    const path = realPath(place(target));
    if (kind === 'read') return explainRead(rules, input, path, matches(path));

    const guard = guardOf(path, matches(path), found);
    if (guard) return answer('blocked', 'The sandbox protects this path.', builtIn('protected', guard));
    return explainWrite(rules, input, path, matches(path), found);
  };
}

function explainRead(
  rules: EffectiveSandbox,
  input: SandboxInput,
  path: string,
  matches: Match[],
): Explanation {
  const isPublic = input.runtime === 'claude-code' && PUBLIC_SSH_FILE.test(posix.relative(input.home, path));
  const { open, deny, grant } = readAccess(
    matches.filter(({ rule }) => !(isPublic && rule.list === 'denyRead' && rule.origin.file === BUILT_IN)),
  );
  if (!open) {
    const masked = deny?.hold === 'masked' ? ' Commands see at most a copy with its secrets masked.' : '';
    return refusal(rules, path, `The path is denied.${masked}`, deny?.origin);
  }
  if (grant) {
    const why = grant.list === 'allowRead' ? 'reopened' : 'writable, and so readable';
    return answer('allowed', `The path lies in a denied one, but is ${why}.`, grant.origin, deny?.origin);
  }
  const key = 'permissions.blockReadsOutsideWorkingDirectories';
  if (valueOf(rules, key) === true && !matches.some(({ rule }) => rule.list.startsWith('allow'))) {
    const reason = 'Reads are kept to the working folders, and to system folders that the client chooses.';
    return answer('unknown', reason, rules.values.get(key)?.origin);
  }
  return answer('allowed', 'No rule denies the path.');
}

function explainWrite(
  rules: EffectiveSandbox,
  input: SandboxInput,
  path: string,
  matches: Match[],
  found: Probe['found'],
): Explanation {
  const mounts = input.platform !== 'macos';
  // A wildcard is expanded before the command runs, so it does not cover a file that the command makes.
  const ifNew = matches.filter(
    ({ rule }) => !(mounts && rule.glob && matchPath(rule, posix.dirname(path)) === null),
  );
  const { open, deny, grant } = writeAccess(found === 'nothing' ? ifNew : matches, mounts);
  if (open) return answer('allowed', 'The path is writable.', grant?.origin);
  if (!found && writeAccess(ifNew, mounts).open) {
    return answer('unknown', 'The path is denied if it exists, but a command can create it.', deny?.origin);
  }
  if (deny) return answer('blocked', 'The path is denied.', deny.origin);
  const scratch = SCRATCH.test(path) || containsPath(posix.join(input.home, '.npm/_logs'), path);
  if (scratch && readAccess(matches).open) {
    return answer('allowed', 'The sandbox always leaves this path writable.', builtIn('scratch', path));
  }
  const reason = 'The path lies outside the project and every writable path.';
  return refusal(rules, path, reason, rules.values.get('sandbox.enabled')?.origin);
}

/** Names the entry that would have opened the path, if there is one, and why it did not. */
function refusal(
  { dropped }: EffectiveSandbox,
  path: string,
  reason: string,
  by: Origin | undefined,
): Explanation {
  const tried = dropped.find(
    ({ rule }) => rule && 'path' in rule && rule.list.startsWith('allow') && matchPath(rule, path) !== null,
  );
  const inVain = tried ? ` ${tried.origin.file} opens it, but that has no effect: ${tried.reason}.` : '';
  return answer('blocked', reason + inVain, by, tried?.by, tried?.origin);
}
