// The policy that the self-test tries. It is the same on every machine, and is never installed.
import { valueAt, type JsonObject, type PolicyContent } from '@lockstep/model';
import type { CanaryOptions } from '@lockstep/runtime';

/** These say how a sandbox starts on this machine, so they are taken from its own policy. */
const OF_THE_DEVICE = ['bwrapPath', 'socatPath', 'enableWeakerNestedSandbox'];

export function trialPolicy(installed: PolicyContent | undefined): PolicyContent {
  const sandbox: JsonObject = {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    network: { allowManagedDomainsOnly: true, allowedDomains: ['listed.lockstep.example'] },
    filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/.lockstep-denied'] },
  };
  for (const key of OF_THE_DEVICE) {
    const value = valueAt(installed?.settings, ['sandbox', key]);
    if (value !== undefined) sandbox[key] = value;
  }
  const header = { name: 'self-test', extends: null, match: {}, priority: 0, hardening: 'none' } as const;
  return { ...header, settings: { sandbox }, additions: [], tests: [], extensions: { confine: true } };
}

export function canaryOptionsOf({ settings }: PolicyContent): CanaryOptions {
  const [bwrapPath, socatPath, weaker] = OF_THE_DEVICE.map((key) => valueAt(settings, ['sandbox', key]));
  return {
    ...(typeof bwrapPath === 'string' && { bwrapPath }),
    ...(typeof socatPath === 'string' && { socatPath }),
    weakerNested: weaker === true,
  };
}
