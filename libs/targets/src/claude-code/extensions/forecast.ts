// What another policy would make of a reported extension. A report holds no arguments, so some cannot be told.
import {
  EXTENSION_KINDS,
  type Extension,
  type ExtensionState,
  type Platform,
  type PolicyContent,
} from '@lockstep/model';
import { HELPER_KEYS } from '@lockstep/settings';
import { resolveManaged } from '../sources/managed.js';
import { policySource } from '../sources/source.js';
import { installedPolicy } from './confinement.js';
import { programOf, type DeclaredExtension } from './declared.js';
import { ExtensionJudge } from './judge.js';

/** The function gives null where the answer depends on the extension's arguments, address or marketplace. */
export function extensionForecaster(
  content: PolicyContent,
  platform: Platform,
): (extension: Extension) => ExtensionState | null {
  const policy = installedPolicy(content, 'the policy', platform);
  const judge = new ExtensionJudge(
    policy,
    resolveManaged([policySource(policy.settings, policy.file)], platform),
  );
  const named = new Set(content.extensions?.unconfined?.map(programOf));
  const listsServers = [judge.restrictions.allowedServers, judge.restrictions.list('deniedMcpServers')].some(
    (list) => list !== undefined && list.length > 0,
  );
  return (extension) => {
    const kind = EXTENSION_KINDS.find((each) => each === extension.kind);
    if (!kind) return null;
    const { state } = judge.rule({ ...extension, kind, key: keyOf(extension) } satisfies DeclaredExtension);
    if (state === 'blocked') return state;
    if ((kind === 'mcp' && listsServers) || (extension.plugin && judge.restrictions.marketplaces))
      return null;
    const mayBeNamed = state === 'confined' && extension.start === 'shell' && named.has(extension.program);
    // One that the policy names today is taken to be named still.
    return mayBeNamed ? (extension.permitted ? 'unconfined' : null) : state;
  };
}

function keyOf({ kind, name }: Extension): string {
  if (kind === 'helper') return HELPER_KEYS.includes(name) ? name : 'headersHelper';
  return kind === 'hook' ? 'hooks' : name;
}
