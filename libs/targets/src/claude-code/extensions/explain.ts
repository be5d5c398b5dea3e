// What an extension, or the WebFetch tool, would meet.
import type { ExtensionRules, Json } from '@lockstep/model';
import {
  DOMAIN_LOCK,
  extraHostsOf,
  isNamedUnconfined,
  isPolicysOwn,
  matchesEndpoint,
  parseDomainPattern,
  parseEndpoint,
  withHosts,
} from '@lockstep/settings';
import { answer, type Explanation, type ExtensionProbe } from '../../probe.js';
import { explain } from '../explain/explain.js';
import { explainStart, forEveryClient, type ExplainInput } from '../explain/start.js';
import { explainLearned } from '../learning.js';
import { effectiveSandbox, valueOf, type EffectiveSandbox } from '../rules/effective-sandbox.js';
import { policySource, type Origin } from '../sources/source.js';
import type { InstalledPolicy } from './confinement.js';
import { ExtensionJudge } from './judge.js';

/** `input` is the client's: its managed sources include the policy as it is installed. */
export function explainExtension(
  input: ExplainInput,
  policy: InstalledPolicy | null,
  probe: ExtensionProbe,
): Explanation {
  const rules = effectiveSandbox(input);
  return forEveryClient(byCurrentClient(rules, input, policy, probe), rules, input);
}

function byCurrentClient(
  rules: EffectiveSandbox,
  input: ExplainInput,
  policy: InstalledPolicy | null,
  probe: ExtensionProbe,
): Explanation {
  const start = explainStart(rules, input);
  const open = probe.kind === 'extension' ? 'unsandboxed' : 'allowed';
  if (start) return start.outcome === 'unsandboxed' ? { ...start, outcome: open } : start;
  const { obstacle, webFetchObstacle } = new ExtensionJudge(policy, rules.managed);
  const inPolicy = (key: string, value: Json): Origin => ({
    scope: 'managed',
    file: 'the policy',
    key,
    value,
  });
  if (probe.kind === 'fetch') {
    const result = explainFetch(rules, policy?.extensions, probe.target, policy?.learn);
    if (!webFetchObstacle || result.outcome !== 'blocked' || result.isDenied) return withoutFlag(result);
    const why = `${webFetchObstacle.reason} ${webFetchObstacle.fix}`;
    return answer('allowed', `WebFetch is left to the client's rules and prompts. ${why}`);
  }
  if (obstacle || !policy) return answer(open, `${obstacle?.reason} ${obstacle?.fix}`);

  const line = probe.kind === 'extension' ? probe.target : probe.extension;
  if (isPolicysOwn(policy.settings, line)) return answer(open, "It is the policy's own, and runs as it is.");
  if (isNamedUnconfined(policy.extensions, line))
    return answer(open, 'The policy lets it run as it is.', inPolicy('extensions.unconfined', line));
  const hosts = extraHostsOf(policy.extensions, line);
  if (probe.kind === 'extension') {
    const more = hosts.length > 0 ? ` It also reaches ${hosts.join(', ')}.` : '';
    return answer('sandboxed', `The launcher confines it.${more}`, inPolicy('extensions.confine', true));
  }
  const own = input.sources.filter(({ scope }) => scope !== 'managed' && scope !== 'flag');
  const sources = [policySource(withHosts(policy.settings, hosts), policy.file), ...own];
  const result = explain(
    { ...input, runtime: 'srt', sources, learning: policy.learn && 'lets-through' },
    probe,
  );
  const because = result.because.map((rule) =>
    rule.key.endsWith('.allowedDomains') && hosts.some((host) => host === rule.value)
      ? { file: 'the policy', key: 'extensions.mcpServers', value: rule.value }
      : rule,
  );
  return { ...result, because };
}

function withoutFlag({ outcome, because, reason }: Explanation): Explanation {
  return { outcome, because, reason };
}

/** What the launcher's hook says of a host. `allowed` leaves it to the client's own rules and prompts. */
export function explainFetch(
  rules: EffectiveSandbox,
  extensions: ExtensionRules | undefined,
  target: string,
  learn = false,
): Explanation & { isDenied?: boolean; isUnlisted?: boolean } {
  const lock = rules.values.get(DOMAIN_LOCK)?.origin;
  if (valueOf(rules, DOMAIN_LOCK) !== true)
    return answer('allowed', "There is no domain lock, so WebFetch is left to the client's prompts.");
  const endpoint = parseEndpoint(target);
  if (!endpoint) return answer('blocked', 'It names no host.', lock);
  const matching = (list: EffectiveSandbox['allowedDomains']): Origin | undefined =>
    list.find(({ pattern, partial }) => !partial && matchesEndpoint(pattern, endpoint))?.origin;
  const deny = matching(rules.deniedDomains);
  if (deny) {
    const result = answer('blocked', 'The host is denied, which beats any allow.', deny);
    // The client applies a WebFetch rule itself.
    return { ...result, isDenied: deny.key === 'permissions.deny' };
  }
  const allow = matching(rules.allowedDomains);
  if (allow) return answer('allowed', 'The host is on the list.', allow);
  const extra = extensions?.webFetch?.find((text) => {
    const pattern = parseDomainPattern(text);
    return pattern && matchesEndpoint(pattern, endpoint);
  });
  if (extra === undefined) {
    const enforced = answer('blocked', 'The host is not on the list.', lock);
    return {
      ...explainLearned(enforced, learn ? 'lets-through' : undefined, rules, endpoint),
      isUnlisted: true,
    };
  }
  const origin = { scope: 'managed', file: 'the policy', key: 'extensions.webFetch', value: extra } as const;
  return answer('allowed', 'The policy opens the host to WebFetch.', origin);
}
