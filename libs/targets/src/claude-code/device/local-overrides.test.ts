// Ways round the locks from a user's or a project's settings. What the client does with each is in test/clients.
import { describe, expect, it } from 'vitest';
import { all, device, fourLocks, HARDENED, states } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

const judge = (files, more = {}) => evaluateDevice(device({ policy: HARDENED, ...files }, more));
const [HELD, WAY_OUT] = [all('held'), 'broken broken broken held'];
const allow = (...rules) => ({ permissions: { allow: rules } });
const network = (settings) => ({ sandbox: { network: settings } });
const withSandbox = (sandbox) => ({ ...HARDENED, sandbox: { ...HARDENED.sandbox, ...sandbox } });

describe('sockets and services on macOS', () => {
  const onMac = (files) => judge(files, { platform: 'macos' });

  it.each([
    { allowUnixSockets: ['/var/run/docker.sock'] },
    { allowUnixSockets: ['/'] },
    { allowMachLookup: ['*'] },
  ])("%j breaks the sandbox from a user's file, but not from a project's or on Linux", (settings) => {
    const file = network(settings);
    expect(states(onMac({ user: file }))).toBe(WAY_OUT);
    expect(states(onMac({ managed: file }))).toBe(WAY_OUT);
    expect(states(onMac({ project: file }))).toBe(HELD);
    expect(states(judge({ user: file }))).toBe(HELD);
  });

  it('are an open route while nobody uses them', () => {
    const reason = expect.stringMatching(/allowUnixSockets.*allowMachLookup/);
    expect(onMac({}).locks.sandbox).toEqual({ state: 'held', basis: 'observed', reason });
    expect(judge({}).locks.sandbox.reason).not.toEqual(reason);
  });

  it.each([
    [{ allowUnixSockets: ['/opt/db/'], allowMachLookup: ['com.example.tool.one'] }, HELD],
    [{ allowUnixSockets: ['/opt/db/a.sock'] }, HELD],
    [{ allowUnixSockets: ['/opt/db/../other.sock'] }, WAY_OUT],
    [{ allowMachLookup: ['com.example.*'] }, WAY_OUT],
  ])("beside the policy's own, %j leaves the locks %s", (settings, expected) => {
    const own = { allowUnixSockets: ['/opt/db'], allowMachLookup: ['com.example.tool.*'] };
    const policy = withSandbox({ network: { ...HARDENED.sandbox.network, ...own } });
    expect(states(onMac({ policy, user: network(settings) }))).toBe(expected);
  });
});

describe('a proxy', () => {
  const policy = { ...HARDENED, env: { ...HARDENED.env, HTTPS_PROXY: 'http://proxy.corp.example:3128' } };

  it.each(['HTTP_PROXY', 'http_proxy', 'https_proxy', 'ALL_PROXY', 'all_proxy'])(
    "in a project's %s breaks the domain lock, unless it is the policy's own",
    (name) => {
      const via = (proxy, scope = 'project') =>
        states(judge({ policy, [scope]: { env: { [name]: proxy } } }));
      expect(via('http://proxy.test:3128')).toBe('held broken held held');
      expect(via('http://proxy.corp.example:8080', 'local')).toBe('held broken held held');
      expect(via('http://proxy.corp.example:3128@proxy.test')).toBe('held broken held held');
      expect(via('http://dev:secret@PROXY.corp.example:3128/')).toBe(HELD);
      expect(via('proxy.corp.example:3128')).toBe(HELD);
      expect(via('http://proxy.test:3128', 'user')).toBe(HELD);
    },
  );
});

describe('the file tools', () => {
  const { permissions: _pins, ...unpinned } = HARDENED;

  it.each([
    { project: allow('Write') },
    { user: allow('Edit') },
    { managed: allow('Write') },
    { local: allow('Edit(~/**)') },
    { project: allow('Edit(~/.config/**/*.service)') },
    { project: { permissions: { additionalDirectories: ['..'] } } },
    { user: { permissions: { defaultMode: 'bypassPermissions' } } },
  ])('get round the sandbox by %j, unless hardening keeps them inside', (files) => {
    const open = judge({ policy: unpinned, ...files });
    expect(states(open)).toBe(WAY_OUT);
    expect(open.findings[0]?.remedy).toContain('blockWritesOutsideWorkingDirectories');
    expect(states(judge(files))).toBe(HELD);
  });

  it.each([
    {
      project: allow(
        'Edit(**)',
        'Edit(src/**)',
        'Write(*)',
        'Edit(../**)',
        'Edit(~/**/*.md)',
        'Edit(~/.bashrc)',
      ),
    },
    { user: allow('Edit(**)', 'Edit(~/notes/**)') },
    { user: { permissions: { defaultMode: 'acceptEdits' } } },
    { project: { permissions: { defaultMode: 'bypassPermissions', additionalDirectories: ['../library'] } } },
    { user: { permissions: { allow: ['Write'], blockWritesOutsideWorkingDirectories: true } } },
    { user: allow('Write'), managed: { allowManagedPermissionRulesOnly: true } },
  ])('get round nothing by %j', (files) => {
    expect(states(judge({ policy: unpinned, ...files }))).toBe(HELD);
  });

  it('are not kept inside by a client that predates the setting', () => {
    const under = (version) => judge({ project: allow('Write') }, { clients: [{ path: '/c', version }] });
    expect(under('2.1.312').findings).toMatchObject([
      { lock: 'sandbox', remedy: expect.stringContaining('update') },
    ]);
    expect(states(under('2.1.314'))).toBe(HELD);
  });

  it("can write git's hooks in bypass mode, unless a rule makes the client ask", () => {
    const policy = { ...HARDENED, permissions: { blockWritesOutsideWorkingDirectories: true } };
    expect(states(judge({ policy, user: { permissions: { defaultMode: 'bypassPermissions' } } }))).toBe(
      WAY_OUT,
    );
    expect(judge({ policy }).locks.sandbox.reason).toContain('the file tools');
    expect(judge({}).locks.sandbox.reason).not.toContain('the file tools');
  });
});

describe("a user's write grant", () => {
  const grant = (path, more = {}) => ({ sandbox: { filesystem: { allowWrite: [path], ...more } } });

  it.each([
    ['~', WAY_OUT],
    ['~/.zshrc', WAY_OUT],
    ['~/.local/bin/tool', WAY_OUT],
    ['~/.config', WAY_OUT],
    ['~/.config/tool', HELD],
    ['~/.cargo', HELD],
  ])('on %s leaves the locks %s', (path, expected) => {
    expect(states(judge({ user: grant(path) }))).toBe(expected);
  });

  it('breaks nothing where a deny closes the place, or the policy opens it', () => {
    expect(states(judge({ user: grant('~/.local', { denyWrite: ['~/.local/bin'] }) }))).toBe(HELD);
    const policy = withSandbox({
      filesystem: { ...HARDENED.sandbox.filesystem, allowWrite: ['~/.local/bin'] },
    });
    expect(states(judge({ policy, user: grant('~/.local') }))).toBe(HELD);
    expect(states(judge({ user: grant('~/.local') }))).toBe(WAY_OUT);
  });

  it('reaches a start-up file through its link', () => {
    const machine = device({ policy: HARDENED, user: grant('~/dotfiles') });
    expect(states(evaluateDevice(machine))).toBe(HELD);
    machine.users[0].realPath = (path) => path.replace('/.zshrc', '/dotfiles/zshrc');
    expect(evaluateDevice(machine).locks.sandbox.reason).toContain('~/.zshrc');
  });
});

describe('the scrub of credentials', () => {
  const scrub = (value, denyWrite = []) => ({
    env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: value },
    sandbox: { filesystem: { denyWrite } },
  });

  it("in a user's file opens the folders that run at login, and the fix keeps the scrub", () => {
    const open = judge({ user: scrub('1') });
    expect(states(open)).toBe(WAY_OUT);
    expect(open.findings[0]?.remedy).toMatch(
      /^Keep it, and list ~\/.config\/systemd\/user and ~\/.config\/autostart/,
    );
    expect(states(judge({ user: scrub('1', ['~/.config/systemd/user']) }))).toBe(WAY_OUT);
    expect(states(judge({ user: scrub('1', ['~/.config/systemd/user', '~/.config/autostart']) }))).toBe(HELD);
  });

  it("breaks nothing when it is off, in a project's file or on macOS", () => {
    expect(states(judge({ user: scrub('0') }))).toBe(HELD);
    expect(states(judge({ project: scrub('1') }))).toBe(HELD);
    expect(states(judge({ user: scrub('1') }, { platform: 'macos' }))).toBe(HELD);
  });

  it("is listed, and breaks nothing, as an administrator's own", () => {
    const result = judge({ managed: scrub('1') });
    expect(states(result)).toBe(HELD);
    expect(result.outside.map(({ name }) => name)).toContain('env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB');
  });
});

it.each(['WebFetch', 'WebFetch(domain:example.*)'])(
  '%s opens unlisted hosts where no launcher holds it',
  (rule) => {
    expect(states(judge({ user: allow(rule) }))).toBe('held broken held held');
    expect(states(judge({ user: allow(rule), managed: { allowManagedPermissionRulesOnly: true } }))).toBe(
      HELD,
    );
  },
);

describe('env.PATH', () => {
  const env = (PATH) => ({ env: { PATH } });

  it.each([
    ['user', HELD],
    ['project', WAY_OUT],
    ['managed', 'unavailable unavailable unavailable held'],
  ])('with a variable in it is named as the cause in %s settings', (scope, expected) => {
    const result = judge({ [scope]: env('/opt/secret:$PATH') });
    expect(states(result)).toBe(expected);
    const message = expect.stringMatching(/does not expand, so commands are not found/);
    expect(result.findings).toMatchObject([{ key: 'env.PATH', scope, message }]);
    expect(JSON.stringify(result)).not.toContain('/opt/secret');
  });

  it('is named in the policy itself, and spared where it works', () => {
    const inPolicy = (PATH) => judge({ policy: { ...HARDENED, env: { ...HARDENED.env, PATH } } });
    expect(inPolicy('${PATH}:/opt/bin').locks.sandbox.reason).toContain('does not expand');
    expect(states(inPolicy('/usr/bin:$PATH'))).toBe(HELD);
    expect(inPolicy('/usr/bin:$PATH').findings[0]?.message).toContain('are lost');
    expect(inPolicy('/opt/bin:/usr/bin').findings).toEqual([]);
  });

  it('lets a user switch the sandbox off where the policy fails open', () => {
    const policy = fourLocks({ failIfUnavailable: false });
    expect(states(judge({ policy, user: env('/opt/bin') }))).toBe('broken broken broken off');
    expect(states(judge({ policy, user: env('/opt/bin:/usr/bin') }))).toBe('held held held off');
  });
});

describe('advice', () => {
  const findingsFor = (project, files = {}) => judge({ project, ...files }).findings;
  const deny = (rule) => ({ permissions: { deny: [rule] } });

  it.each([deny('Edit(./**/*.cfg)'), deny('WebFetch(domain:ads.*)'), allow('Edit(src/**/*.ts)')])(
    'leaves %j alone, since it binds the tools',
    (settings) => expect(findingsFor(settings)).toEqual([]),
  );

  it('says that a read deny binds the tools only', () => {
    expect(findingsFor(deny('Read(//**/.env)'))).toMatchObject([
      {
        message: expect.stringContaining('file tools but not commands'),
        remedy: expect.stringMatching(/^Keep it/),
      },
    ]);
  });

  it('says "no effect" where nothing obeys the entry', () => {
    const useless = [{ effect: 'ignored', message: expect.stringContaining('has no effect') }];
    expect(findingsFor({ sandbox: { filesystem: { denyWrite: ['./**/*.cfg'] } } })).toMatchObject(useless);
    const managed = { allowManagedPermissionRulesOnly: true };
    expect(findingsFor(deny('Edit(./**/*.cfg)'), { managed })).toMatchObject(useless);
  });

  it('marks a file that was not read, and gives its own fix', () => {
    const machine = device({ policy: HARDENED });
    const unread = { state: 'unscanned', reason: 'it is too large', fix: 'Shorten it.' };
    machine.users[0].sources = [{ scope: 'user', file: '/home/dev/.claude/settings.json', ...unread }];
    const { findings, locks } = evaluateDevice(machine);
    expect(findings).toMatchObject([{ unread: true, remedy: 'Shorten it.' }]);
    expect(locks.sandbox.reason).toMatch(/too large\. Shorten it\.$/);
  });
});
