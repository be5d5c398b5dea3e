// Each test first shows, on the real srt alone, the behaviour that a workaround corrects, and then that the adapter
// corrects it. When srt changes, a failure in the first half means that the workaround can go; in the second, that it no
// longer fits. scripts/bundles.test.ts does the same for the bundle's stand-in for node-forge.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer as createSite } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { join, relative } from 'node:path';
import { SandboxManager as srt } from '@anthropic-ai/sandbox-runtime';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findPrograms, SHELL, SYSTEM_PATH, type Programs } from '../host/programs.js';
import { withPinnedPrograms, type FilesystemRules, type SrtConfig } from './config.js';
import { ALWAYS_PROTECTED, protectKernelSettings } from './mounts.js';
import { startSandboxProxy, type BlockedHost } from './proxy.js';
import { wrap } from './wrap.js';

const programs = findPrograms() as Programs;
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
const handlers = () => SIGNALS.map((signal) => process.listenerCount(signal));
const startedIn = process.cwd();
let top: string;
const at = (path: string) => join(top, path);

beforeEach(() => {
  top = realpathSync(mkdtempSync('/tmp/lockstep-srt-'));
  for (const folder of ['home', 'other-home', 'project', 'run', 'tmp', 'denied/shared/work'])
    mkdirSync(at(folder), { recursive: true });
  vi.stubEnv('HOME', at('other-home'));
  vi.stubEnv('TMPDIR', at('run'));
  process.chdir(at('project'));
});
afterEach(() => {
  process.chdir(startedIn);
  vi.unstubAllEnvs();
  rmSync(top, { recursive: true });
});

const configOf = (rules: Partial<FilesystemRules> = {}): SrtConfig => ({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [at('project')], denyWrite: [], ...rules },
});

/** What a wrapped command prints, errors included. */
const run = (wrapped: string) =>
  new Promise<string>((resolve) => {
    execFile(SHELL, ['-c', `exec ${wrapped}`], { env: { PATH: SYSTEM_PATH } }, (_, stdout, stderr) =>
      resolve((stdout + stderr).trim()),
    );
  });

/** `script` under srt with no workaround. `use` gets srt's command line. */
async function alone<T = string>(
  config: SrtConfig,
  script: string,
  use = run as (wrapped: string) => T | Promise<T>,
) {
  try {
    await srt.initialize(config);
    return await use(await srt.wrapWithSandbox(script, SHELL));
  } finally {
    await srt.reset();
  }
}

/** The same through the adapter. */
async function adapted<T = string>(
  config: SrtConfig,
  script: string,
  use = run as (wrapped: string) => T | Promise<T>,
  more: object = {},
) {
  writeFileSync(at('run/entry'), script);
  const places = { script: at('run/entry'), home: at('home'), scratch: at('run'), temporary: at('tmp') };
  const { line, password } = await wrap({ config, programs, ...places, proxy: at('run/proxy'), ...more });
  const proxy = await startSandboxProxy({ config, password, scratch: at('run'), ...more });
  const door = createServer((socket) => proxy.serve(socket)).listen(at('run/proxy'));
  try {
    return await use(line);
  } finally {
    door.close();
    proxy.close();
  }
}

describe('in this process', () => {
  test('srt takes over SIGINT and SIGTERM, and the adapter hands them back', async () => {
    // srt adds its handlers once in a process, so this test comes first and watches it do so under the adapter.
    const before = handlers();
    const added: unknown[] = [];
    const note = (event: string | symbol) => added.push(event);
    process.on('newListener', note);
    const during = await adapted(configOf(), 'true', handlers).finally(() =>
      process.off('newListener', note),
    );
    expect(added).toEqual(expect.arrayContaining([...SIGNALS]));
    expect(during).toEqual(before);
  });

  test('srt leaves the network open without allowedDomains, and the adapter refuses that configuration', async () => {
    const config = { ...configOf(), network: { deniedDomains: [] } } as unknown as SrtConfig;
    expect(await alone(configOf(), 'true', String)).toContain('--unshare-net');
    expect(await alone(config, 'true', String)).not.toContain('--unshare-net');
    await expect(adapted(config, 'true')).rejects.toThrow('srt refuses network.allowedDomains');
  });

  test("srt takes home and the command's temporary folder from the environment, and the adapter from its caller", async () => {
    for (const home of ['home', 'other-home']) writeFileSync(at(`${home}/secret`), `${home}\n`);
    vi.stubEnv('CLAUDE_CODE_TMPDIR', '/from-the-environment');
    const config = configOf({ denyRead: ['~/secret'] });
    const script = `cat ${top}/*home/secret 2>/dev/null; echo $TMPDIR`;
    expect(await alone(config, script)).toBe('home\n/from-the-environment');
    expect(await adapted(config, script)).toBe(`other-home\n${at('tmp')}`);
    expect(process.env.HOME).toBe(at('other-home'));
  });

  test('srt runs a program from PATH outside the sandbox even with its programs pinned, and the adapter does not', async () => {
    writeFileSync(at('project/which'), `#!/bin/sh\n: >${at('ran')}\necho "$1"\n`, { mode: 0o755 });
    vi.stubEnv('PATH', `${at('project')}:${SYSTEM_PATH}`);
    await adapted(configOf(), 'true', String);
    expect(existsSync(at('ran'))).toBe(false);
    await alone(withPinnedPrograms(configOf(), programs), 'true', String);
    expect(existsSync(at('ran'))).toBe(true);
  });

  test("srt's helpers lie where the adapter pins them", () => {
    const { javaAgentJarPath, seccomp } = withPinnedPrograms(configOf(), programs);
    expect([javaAgentJarPath!, seccomp!.applyPath!].filter((file) => !existsSync(file))).toEqual([]);
  });
});

describe('the network', () => {
  // The proxy refuses this host before it looks the name up, so nothing leaves the machine.
  const REQUEST = `curl -so /dev/null -w '%{http_code}' --retry 3 --retry-connrefused http://unlisted.test:81/`;

  test('srt runs socat on the host, and the adapter reaches the proxy without it', async () => {
    const socatPath = at('run/socat');
    writeFileSync(
      socatPath,
      `#!/bin/sh\ntouch ${at('on-host')} 2>/dev/null\nexec ${programs.linux!.socat} "$@"\n`,
      { mode: 0o755 },
    );
    const watched = { ...programs, linux: { ...programs.linux, socat: socatPath } };
    const startedOnHost = async (wrapped: string) => [existsSync(at('on-host')), await run(wrapped)];
    expect(await adapted(configOf(), REQUEST, startedOnHost, { programs: watched })).toEqual([false, '403']);
    expect(await alone({ ...configOf(), socatPath }, 'true', () => existsSync(at('on-host')))).toBe(true);
  });

  test("the adapter's proxy answers each host and each password as srt's own does, and names what it refuses", async () => {
    const site = createSite((_, response) => response.end()).listen(0, '127.0.0.1');
    onTestFinished(() => void site.close());
    await once(site, 'listening');
    const listed = `127.0.0.1:${(site.address() as AddressInfo).port}`;
    const network = {
      allowedDomains: ['*.corp.test', listed],
      deniedDomains: ['closed.corp.test', 'open.corp.test:81'],
    };
    // All but the last are refused before their names are looked up.
    const hosts = ['unlisted.test:81', 'corp.test', 'CLOSED.corp.test.', 'open.corp.test:81', listed];
    const curl = `curl -s --noproxy '' -o /dev/null -w '%{http_code} %{http_connect} %{exitcode}\\n'`;
    const script = `for host in ${hosts.join(' ')}; do
      ${curl} http://$host/; ${curl} -p http://$host/; ${curl} -x "$FTP_PROXY" http://$host/
    done
    for proxy in http://localhost:3128 http://srt:wrong@localhost:3128 socks5h://srt:wrong@localhost:1080; do
      ${curl} -x $proxy http://${listed}/
    done`;
    const [blocked, config] = [new Set<string>(), { ...configOf(), network }];
    const onBlocked = ({ host, port, reason }: BlockedHost) => blocked.add(`${host}:${port} (${reason})`);
    const own = await alone(config, script);
    const refused = srt.getSandboxViolationStore().getViolations();
    expect(own).toMatch(/^403 [^]*^200 [^]*^407 /m);
    expect(await adapted(config, script, run, { onBlocked })).toBe(own);
    expect(blocked).toEqual(new Set(refused.map(({ line }) => line.replace('deny network-outbound ', ''))));
  });
});

describe('mounts', () => {
  test.each([
    ['on its command line', 0],
    ['in a file', 70],
  ])(
    'srt takes away what its mounts need when it is reset, and the adapter does not, with them %s',
    async (_, count) => {
      const deep = at(`project/${`${'d'.repeat(200)}/`.repeat(10)}`);
      mkdirSync(deep, { recursive: true });
      const long = Array.from({ length: count }, (_, index) => `${deep}${index}`);
      const denyWrite = [at("project/it's missing"), at('project/new/file'), ...long];
      const config = () => configOf({ denyWrite });
      const script = `for path in "it's missing" new/file open; do (echo x >"$path") 2>/dev/null && echo $path; done; true`;
      const places = { script: at('run/entry'), home: at('home'), scratch: at('run'), temporary: at('tmp') };
      const { line, mountPoints } = await wrap({
        config: config(),
        programs,
        ...places,
        proxy: at('run/proxy'),
      });
      expect(line.includes(' --args ')).toBe(count > 0);
      expect(mountPoints).toEqual(
        expect.arrayContaining([at("project/it's missing"), at('project/new'), ...long]),
      );
      expect(await run(await alone(config(), script, String))).toMatch(/No such file|cannot open/);
      expect(await adapted(config(), script)).toBe('open');
    },
  );

  test('srt opens a denied file through a link that a wildcard matches, and the adapter opens only the real match', async () => {
    writeFileSync(at('denied/secret'), 'secret\n');
    writeFileSync(at('denied/shared/real.txt'), 'real\n');
    symlinkSync(at('denied/secret'), at('denied/shared/link.txt'));
    const config = () => configOf({ denyRead: [at('denied')], allowRead: [at('denied/shared/*.txt')] });
    const script = `cat ${at('denied/shared')}/*.txt 2>/dev/null`;
    expect(await alone(config(), script)).toBe('secret\nreal');
    expect(await adapted(config(), script)).toBe('real');
  });

  test('srt makes a writable folder read-only under a read grant in a denied folder, and the adapter does not', async () => {
    const work = at('denied/shared/work');
    const config = () =>
      configOf({ denyRead: [at('denied')], allowRead: [at('denied/shared')], allowWrite: [work] });
    expect(await alone(config(), `touch ${work}/file`)).toContain('Read-only');
    await adapted(config(), `touch ${work}/file`);
    expect(existsSync(`${work}/file`)).toBe(true);
  });

  test("srt leaves the kernel's settings writable even when they are denied, and the adapter's mount covers them", async () => {
    // Only the last mount over the path counts. This reads the table of mounts, and writes nothing.
    const script = `awk '$5 == "/proc" || $5 == "/proc/sys" { last = $5 " " substr($6, 1, 2) } END { print last }' /proc/self/mountinfo`;
    const config = () => configOf({ allowWrite: ['/proc'], denyWrite: ['/proc/sys'] });
    expect(await alone(config(), script)).toBe('/proc rw');
    expect(await alone(config(), script, (wrapped) => run(protectKernelSettings(wrapped)))).toBe(
      '/proc/sys ro',
    );
  });

  test('srt protects exactly the listed names in the working folder, with device files that break git', async () => {
    mkdirSync(at('project/.claude'));
    const found = await alone(configOf(), `find ${at('project')} -exec test -c {} ';' -print`);
    const names = found.split('\n').map((path) => relative(at('project'), path));
    expect(names.sort()).toEqual([...ALWAYS_PROTECTED].sort());
  });

  test.each(['project', "a project's folder"])(
    'srt protects a name even when it is granted, and the adapter can spare it in %s',
    async (name) => {
      mkdirSync(at(name), { recursive: true });
      process.chdir(at(name));
      // srt writes the mount in one way for a missing file, and in another for one that exists.
      writeFileSync('.zshrc', '');
      const spared = ['.bashrc', '.zshrc'].map((file) => join(at(name), file));
      const config = () => configOf({ allowWrite: [at(name), ...spared] });
      const script =
        'for file in .bashrc .zshrc .profile; do (echo x >$file && [ -s $file ]) 2>/dev/null && echo $file; done; true';
      expect(await alone(config(), script)).toBe('');
      expect(await adapted(configOf({ allowWrite: [at(name)] }), script, run, { spared })).toBe(
        '.bashrc\n.zshrc',
      );
    },
  );
});
