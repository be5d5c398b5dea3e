import { compilePolicies, type PolicySource } from '@lockstep/policy';
import { renderClaudeCode } from '@lockstep/targets';

/** Each policy as the agent installs it, by name. */
export function installed(sources: PolicySource[]) {
  const { problems, policies } = compilePolicies(sources, []);
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Error(JSON.stringify(errors));
  return Object.fromEntries(
    policies.map(({ name, content }) => [
      name,
      { dropIns: { 'zz-lockstep.json': renderClaudeCode(content) } },
    ]),
  );
}

/** A policy file's content, without its name. */
export function lockedPolicy(
  hardening: string,
  filesystem: object = { denyRead: ['/srv/secret', '~/.kube'] },
) {
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    enabledPlatforms: ['macos', 'linux', 'wsl'],
    network: { allowManagedDomainsOnly: true, allowedDomains: ['packages.example.com'] },
    filesystem: { allowManagedReadPathsOnly: true, ...filesystem },
  };
  return { hardening, settings: { sandbox } };
}

export function fourLocks(hardening: string, filesystem?: object) {
  const text = JSON.stringify({ name: 'locked', ...lockedPolicy(hardening, filesystem) });
  return installed([{ file: 'locked.json', text }]).locked;
}
