import { ASK_FOR_GIT, OUTSIDE_ROUTES } from '@lockstep/settings';
import { DROP_INS, PLACE, source, sourcesOf } from '../explain/observations.fixture.js';

export const OWN = `${DROP_INS}/zz-lockstep.json`;
export const REMOTE = '/home/dev/.claude/remote-settings.json';

export function fourLocks({ network = {}, filesystem = {}, ...sandbox }: any = {}): any {
  return {
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      enabledPlatforms: ['macos', 'linux', 'wsl'],
      network: { allowManagedDomainsOnly: true, allowedDomains: ['*.corp.example'], ...network },
      filesystem: { allowManagedReadPathsOnly: true, denyRead: ['/srv/secret'], ...filesystem },
      ...sandbox,
    },
  };
}

export const HARDENED = {
  ...fourLocks({
    allowUnsandboxedCommands: false,
    allowManagedExcludedCommandsOnly: true,
    allowNestedUserNamespaces: false,
    network: { allowAllUnixSockets: false },
    credentials: { files: [{ path: '/srv/secret', mode: 'deny' }] },
  }),
  permissions: { blockWritesOutsideWorkingDirectories: true, ask: [ASK_FOR_GIT] },
  env: Object.fromEntries(
    OUTSIDE_ROUTES.flatMap(({ name, pin }) => (pin === undefined ? [] : [[name.slice(4), pin]])),
  ),
};

/** A Linux machine with one user and one project. `policy: null` is one that is not enrolled. */
export function device({ policy = fourLocks(), remote, ...files }: any = {}, more: any = {}): any {
  const sources = sourcesOf({
    ...files,
    dropIns: { ...(policy && { 'zz-lockstep.json': policy }), ...files.dropIns },
  });
  const at = (...scopes: string[]) => sources.filter(({ scope }) => scopes.includes(scope));
  const cache = remote === undefined ? [] : [source('managed', REMOTE, remote, 'remote')];
  const projects = [{ folder: PLACE.project, trusted: true, sources: at('project', 'local') }];
  return {
    platform: 'linux',
    policy: policy && { settings: policy, file: OWN },
    managed: at('managed'),
    writable: [],
    strays: [],
    sandbox: { state: 'available' },
    clients: [],
    users: [{ name: 'dev', home: PLACE.home, sources: [...at('user'), ...cache], projects, gaps: [] }],
    gaps: [],
    ...more,
  };
}

/** The four states, in the order sandbox, domains, readPaths, failIfUnavailable. */
export const states = ({ locks }: any): string =>
  Object.values<any>(locks)
    .map(({ state }) => state)
    .join(' ');
export const all = (state: string): string => Array(4).fill(state).join(' ');
