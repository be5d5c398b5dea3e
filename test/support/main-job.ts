// A server, a device and a developer whose own settings try to add a host and reopen a denied folder.
import { stringify } from 'yaml';
import { developer, site } from './developer.js';
import { scratchDevice } from './device.js';
import { lockstep, type Options } from './programs.js';
import { startServer } from './server.js';

export type MainJob = Awaited<ReturnType<typeof startMainJob>>;

export async function startMainJob(options: Parameters<typeof startServer>[0] = {}) {
  const [server, allowed, added] = await Promise.all([startServer(options), site(), site()]);
  const [device, dev] = [scratchDevice(), developer()];
  const policyFile = device.path('/policies/web.yaml');
  const userSettings = {
    sandbox: {
      network: { allowedDomains: [added.host] },
      filesystem: { allowRead: ['~/secrets/team'], allowWrite: ['~/secrets/team'] },
    },
  };
  device.write('/etc/passwd', `dev:x:${dev.uid}:${dev.gid}::/home/dev:/bin/sh\n`);
  device.write('/home/dev/.claude/settings.json', userSettings);
  device.write('/home/dev/secrets/team/key', 'secret-canary');
  device.write('/home/dev/proj/notes', 'project-canary');
  dev.own(device.path('/home/dev'));

  async function admin(...args: string[]) {
    const result = await lockstep([...args, '--json'], { env: server.env });
    if (result.code !== 0) throw new Error(`lockstep ${args.join(' ')}: ${result.stdout}${result.stderr}`);
    return result.json;
  }

  return {
    server,
    device,
    admin,
    userSettings,
    hosts: { allowed: allowed.host, added: added.host },
    async publish({ locked }: { locked: boolean }) {
      const sandbox = {
        enabled: true,
        failIfUnavailable: true,
        network: { allowManagedDomainsOnly: locked, allowedDomains: [allowed.host] },
        filesystem: { allowManagedReadPathsOnly: locked, denyRead: ['~/secrets'] },
      };
      const hardening = locked ? 'standard' : 'none';
      device.write(
        '/policies/web.yaml',
        stringify({ name: 'web', match: { team: 'web' }, hardening, settings: { sandbox } }),
      );
      return (await admin('policy', 'publish', policyFile)).policies[0];
    },
    rendered: async () =>
      (await lockstep(['policy', 'render', policyFile, '--target', 'claude-code'])).stdout,
    async enroll() {
      const { token } = await admin('enrollment', 'create', '--label', 'team=web');
      return device.enroll({ url: server.url, token });
    },
    /** What the developer reaches under `lockstep-agent run`. */
    async attempt(options?: Options) {
      const script = `${allowed.fetch}; ${added.fetch}; cat notes ../secrets/team/key`;
      const args = ['--root', device.root, 'run', '--', 'sh', '-c', script];
      const { stdout } = await dev.agent(args, { cwd: device.path('/home/dev/proj'), ...options }).ended;
      return {
        allowedHost: stdout.includes(allowed.canary),
        usersHost: stdout.includes(added.canary),
        project: stdout.includes('project-canary'),
        deniedFolder: stdout.includes('secret-canary'),
      };
    },
    async remove() {
      await Promise.all([server.remove(), allowed.close(), added.close()]);
      device.remove();
      dev.remove();
    },
  };
}
