// The few settings that a proof runs without, since they would lead the runtime away from the scratch machine.
import { isJsonObject, type JsonObject } from '@lockstep/model';

const SIGN_IN =
  /^(forceLogin\w+|forceRemoteSettingsRefresh|apiKeyHelper|\w+Auth(Refresh|Helper)|\w+HeadersHelper|awsCredentialExport)$/;
const ROUTING = /^(ANTHROPIC_\w+|CLAUDE_CODE_USE_\w+|CLAUDE_CODE_OAUTH_TOKEN|(HTTPS?|ALL|NO)_PROXY|PATH)$/i;

/** `keys` are dotted. An empty value stays: it only switches something off. */
export function setAside(settings: JsonObject): { kept: JsonObject; keys: string[] } {
  const keys: string[] = [];
  const without = (group: JsonObject, names: RegExp, prefix: string): JsonObject =>
    Object.fromEntries(
      Object.entries(group).filter(([name, value]) => {
        const goes = value !== '' && names.test(name);
        if (goes) keys.push(prefix + name);
        return !goes;
      }),
    );
  const kept = without(settings, SIGN_IN, '');
  if (isJsonObject(kept['env'])) kept['env'] = without(kept['env'], ROUTING, 'env.');
  return { kept, keys: keys.sort() };
}
