// An enrolled scratch device with the launcher installed, and a stand-in that calls it as the client does.
// The tests in test/clients use the real client.
import { mkdirSync } from 'node:fs';
import { compilePolicies } from '@lockstep/policy';
import { lineOf } from '@lockstep/settings';
import { startAuthority } from '../support/authority.js';
import { developer, site } from '../support/developer.js';
import { MANAGED_FILE, scratchDevice, STATE_FOLDER } from '../support/device.js';
import { start, type Options } from '../support/programs.js';

export const SECRET = 'the-secret-canary';
export const PROJECT = '/home/dev/project';
export const LAUNCHER = `${STATE_FOLDER}/launcher/launch`;

/** It starts one extension with more variables, and passes on a signal and the exit code. */
const CLIENT = `
const [words, added, isHook] = JSON.parse(process.argv[2]);
const env = { ...process.env, ...added, ...(isHook && { CLAUDE_PID: String(process.pid) }) };
const child = require('node:child_process').spawn(words[0], words.slice(1), { env, stdio: 'inherit' });
process.on('SIGTERM', () => child.kill('SIGTERM'));
child.on('exit', (code, signal) => process.exit(code ?? 128 + require('node:os').constants.signals[signal]));
`;

export interface Call extends Options {
  /** What settings files add to the client's own variables, which are `env`. */
  added?: Record<string, string>;
}

export async function launcherMachine(device = scratchDevice()) {
  const dev = developer();
  const [authority, listed, unlisted] = await Promise.all([startAuthority(), site(), site()]);
  const [home, project, launcher] = [device.path('/home/dev'), device.path(PROJECT), device.path(LAUNCHER)];
  device.write('/etc/passwd', `dev:x:${dev.uid}:${dev.gid}::/home/dev:/bin/sh\n`);
  device.write('/home/dev/secrets/key', SECRET);
  device.write('/home/dev/.claude.json', { projects: { [PROJECT]: { hasTrustDialogAccepted: true } } });
  device.write('/opt/client.cjs', CLIENT);
  mkdirSync(project);
  dev.own(home);
  // The launcher starts the agent that installed it, so that must be the copy that the developer can run.
  const agent = (args: string[]) => start(dev.node, [dev.script, '--root', device.root, ...args]).ended;
  const enrolled = await agent(['enroll', '--server', authority.url, '--token', authority.token]);
  if (enrolled.code !== 0) throw new Error(enrolled.stderr);

  const call = (words: string[], isHook: boolean, { added, env, ...options }: Call = {}) => {
    const pins = JSON.parse(device.read(MANAGED_FILE)).env;
    const job = JSON.stringify([words, { ...pins, ...added }, isHook]);
    const own = { HOME: home, ...env };
    return dev.start(dev.node, [device.path('/opt/client.cjs'), job], { cwd: project, env: own, ...options });
  };
  const inProject = (options: Call = {}) => ({
    ...options,
    added: { CLAUDE_PROJECT_DIR: project, ...options.added },
  });

  return {
    ...device,
    dev,
    authority,
    agent,
    home,
    project,
    launcher,
    listed,
    unlisted,
    /** Tries both hosts and the denied file. */
    attempt: `${listed.fetch}; ${unlisted.fetch}; /bin/cat ${lineOf([`${home}/secrets/key`])}`,
    /** What an attempt printed. */
    reached: (text: string) =>
      Object.entries({ listed: listed.canary, unlisted: unlisted.canary, secret: SECRET })
        .filter(([, canary]) => text.includes(canary))
        .map(([name]) => name),
    hook: (line: string, options?: Call) =>
      call(['/bin/sh', '-c', lineOf([launcher, line])], true, inProject(options)),
    ownHook: (name: string, options?: Call) => call([launcher, 'hook', name], true, inProject(options)),
    server: (words: string[], options?: Call) => call([launcher, lineOf(words)], false, inProject(options)),
    /** A command of the Bash tool that the client runs outside its sandbox. */
    shellCommand(command: string, preamble = 'true', options?: Call) {
      const line = `${preamble} && ${lineOf(['eval', command])} < /dev/null && pwd -P >| /dev/null`;
      return call(['/bin/bash', '-c', lineOf([launcher, line])], false, options);
    },
    status: async () => (await agent(['status', '--json'])).json,
    /** Writes a file that the developer owns. */
    save(inside: string, content: unknown) {
      device.write(inside, content);
      dev.own(home);
    },
    /** Publishes a policy with the four locks, and installs it. */
    async publish({ sandbox = {}, settings = {}, ...header }: Record<string, any> = {}) {
      const locks = {
        enabled: true,
        failIfUnavailable: true,
        allowUnsandboxedCommands: false,
        network: { allowManagedDomainsOnly: true, allowedDomains: [listed.host] },
        filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/secrets'] },
      };
      const policy = {
        name: 'test',
        ...header,
        settings: { sandbox: { ...locks, ...sandbox }, ...settings },
      };
      const compiled = compilePolicies([{ file: 'test.json', text: JSON.stringify(policy) }], []);
      if (!compiled.policies[0]) throw new Error(JSON.stringify(compiled));
      await authority.publishContent(compiled.policies[0].content);
      return agent(['sync']);
    },
    async remove() {
      await Promise.all([authority.stop(), listed.close(), unlisted.close()]);
      device.remove();
      dev.remove();
    },
  };
}

export type LauncherMachine = Awaited<ReturnType<typeof launcherMachine>>;
