import { compilePolicies } from './compile.js';

export const json = (value, file = 'p.json') => ({ file, text: JSON.stringify(value, null, 2) });
export const yaml = (text, file = 'p.yaml') => ({ file, text });
export const compile = (...given) => compilePolicies(given, []);

/** Settings with all four locks, and nothing to remark on. */
export function locked({ network = {}, filesystem = {}, sandbox = {}, ...rest }: any = {}) {
  return {
    requiredMinimumVersion: '2.1.285',
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      enabledPlatforms: ['macos', 'linux', 'wsl'],
      network: { allowManagedDomainsOnly: true, ...network },
      filesystem: { allowManagedReadPathsOnly: true, ...filesystem },
      ...sandbox,
    },
    ...rest,
  };
}

export function contentOf(source): any {
  const { problems, policies } = compile(source);
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Error(JSON.stringify(errors));
  return policies[0]!.content;
}

export const codes = ({ problems }) => problems.map(({ severity, code }) => `${severity} ${code}`);
