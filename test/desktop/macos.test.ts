// The macOS recipe's scripts, run on Linux against a scratch volume. Apple's programs are stand-ins that keep a log.
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { layoutOf } from '../../apps/agent/src/host/layout.js';
import { fullDiskAccessProfile } from '../../apps/cli/src/mdm/profiles.js';
import { buildPkg } from '../../scripts/package/macos.js';
import { MANAGED_FILE, scratchDevice, STATE_FOLDER, type ScratchDevice } from '../support/device.js';
import { AGENT, run, scratch } from '../support/programs.js';
import { programFolder, python, writeScript } from './program.fixture.js';

const DAEMON = '/Library/LaunchDaemons/dev.lockstep.agent.plist';
const LINK = '/usr/local/bin/lockstep-agent';
const out = scratch();
let recipe: string;
let volume: ScratchDevice;

beforeAll(async () => {
  // The real agent for a volume that is named, and never for the machine's own.
  const body = `[ "$1" = --root ] && exec '${process.execPath}' '${AGENT}' "$@"\necho "agent $*" >>/calls`;
  recipe = dirname((await buildPkg(programFolder(out.path, 'darwin-arm64', body)))[0]!);
});
beforeEach(() => void (volume = scratchDevice()));
afterEach(() => volume.remove());
afterAll(() => out.remove());

const asRoot = (script: string, ...args: string[]) => run('unshare', ['--map-root-user', script, ...args]);
const script = (name: string) => asRoot(join(recipe, 'scripts', name), 'agent.pkg', '/', volume.root);
const files = () =>
  readdirSync(volume.root, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name).slice(volume.root.length))
    .sort();

async function install() {
  expect(await script('preinstall')).toMatchObject({ code: 0, stderr: '' });
  cpSync(join(recipe, 'root'), volume.root, { recursive: true });
  expect(await script('postinstall')).toMatchObject({ code: 0, stderr: '' });
}

/** Runs a command with the volume as `/`. launchd refuses the first `refusals` bootstraps. */
async function booted(refusals: number, ...command: string[]) {
  const refuses = `[ "$1" != bootstrap ] || [ "$(grep -c bootstrap /calls)" -gt ${refusals} ]`;
  writeScript(volume.path('/bin/launchctl'), `echo "launchctl $*" >>/calls\n${refuses}`);
  writeScript(volume.path('/bin/pkgutil'), 'echo "pkgutil $*" >>/calls');
  writeScript(volume.path('/no-wait'), '');
  const host = ['/usr/bin', '/usr/lib', '/lib', '/lib64', '/bin/sh'].flatMap((path) => [
    '--ro-bind-try',
    path,
    path,
  ]);
  const noWait = ['--ro-bind', volume.path('/no-wait'), '/usr/bin/sleep'];
  const own = ['--bind', volume.root, '/', '--dev', '/dev', '--ro-bind', recipe, '/recipe'];
  const result = await run('bwrap', ['--unshare-all', '--uid', '0', ...own, ...host, ...noWait, ...command]);
  const calls = volume.read('/calls').trim().split('\n');
  rmSync(volume.path('/calls'));
  return { code: result.code, stderr: result.stderr, calls };
}

test('the property lists and the distribution parse, and name what the package installs', async () => {
  const plist = (name: string) => python('plistlib.load(open(path, "rb"))', join(recipe, name));
  const daemon = await plist(`root${DAEMON}`);
  const log = `${layoutOf('macos').privateFolder}/daemon.log`;
  expect(daemon).toMatchObject({
    Label: 'dev.lockstep.agent',
    RunAtLoad: true,
    KeepAlive: true,
    MaterializeDatalessFiles: true,
  });
  const [program, ...args] = daemon.ProgramArguments;
  expect(args).toEqual(['daemon', '--log-file', log]);
  // Full Disk Access goes to the program that launchd starts, which no other account can.
  expect(fullDiskAccessProfile('T').match(/\/opt\/[^<]+/g)).toEqual([program]);
  const modeOf = (path: string) => statSync(join(recipe, 'root', path)).mode & 0o777;
  expect([program, '/opt/lockstep/lockstep-agent'].map(modeOf)).toEqual([0o700, 0o755]);
  // Neither a debugger nor another team's library may get into a process with Full Disk Access.
  expect(Object.keys(await plist('entitlements.plist')).join()).toMatch(
    /^[\w.]+allow-jit,[\w.]+allow-unsigned-executable-memory$/,
  );
  expect(
    await python(
      '{each.tag: each.attrib for each in xml.parse(path).getroot()}',
      join(recipe, 'distribution.xml'),
    ),
  ).toMatchObject({ options: { hostArchitectures: 'arm64' }, 'pkg-ref': { version: '1.2.3' } });
});

test("an upgrade keeps the identity and the policy, and removal takes only Lockstep's files", async () => {
  const others = [
    '/etc/claude-code/managed-settings.d/other.json',
    '/Library/LaunchDaemons/other.plist',
    '/opt/lockstep/notes',
  ];
  for (const file of others) volume.write(file, '{}');
  const before = files();
  await install();
  expect(readlinkSync(volume.path(LINK))).toBe('/opt/lockstep/lockstep-agent');
  const kept = [MANAGED_FILE, `${STATE_FOLDER}/private/identity.json`];
  for (const file of kept) volume.write(file, file);
  await install();
  expect(kept.map(volume.read)).toEqual(kept);

  const removal = await asRoot(volume.path('/opt/lockstep/uninstall.sh'), volume.root);
  expect(removal).toMatchObject({ code: 0, stdout: expect.stringContaining("not Lockstep's") });
  expect([files(), readdirSync(volume.path('/opt/lockstep'))]).toEqual([before, ['notes']]);
});

test("another program under the link's name stays, and so does an agent that cannot remove its policy", async () => {
  volume.write(LINK, 'mine');
  await install();
  writeScript(volume.path('/opt/lockstep/lockstep-agent'), 'exit 1');
  const before = files();
  const uninstall = () => asRoot(volume.path('/opt/lockstep/uninstall.sh'), volume.root);
  expect([(await uninstall()).code, files()]).toEqual([1, before]);
  writeScript(volume.path('/opt/lockstep/lockstep-agent'), '');
  expect([(await uninstall()).code, volume.read(LINK)]).toEqual([0, 'mine']);
});

test.each([
  ['open to a group', () => chmodSync(volume.path('/opt'), 0o775)],
  ['a link', () => symlinkSync(out.path, volume.path('/opt/lockstep'))],
])('a program folder that is %s is refused', async (_, spoil) => {
  mkdirSync(volume.path('/opt'));
  spoil();
  expect(await script('preinstall')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only root can change'),
  });
});

test('on the boot volume the daemon is restarted once the old one has gone, and stopped before removal', async () => {
  cpSync(join(recipe, 'root'), volume.root, { recursive: true });
  const postinstall = ['/recipe/scripts/postinstall', 'agent.pkg', '/', '/'];
  const [bootout, enable] = ['bootout', 'enable'].map(
    (verb) => `launchctl ${verb} system/dev.lockstep.agent`,
  );
  const bootstrap = `launchctl bootstrap system ${DAEMON}`;
  expect(await booted(1, ...postinstall)).toMatchObject({
    code: 0,
    calls: [bootout, enable, bootstrap, bootstrap],
  });
  expect(await booted(99, ...postinstall)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('did not start'),
  });
  expect(await booted(0, '/opt/lockstep/uninstall.sh')).toMatchObject({
    code: 0,
    calls: [bootout, 'agent uninstall', 'pkgutil --volume / --forget dev.lockstep.agent'],
  });
  expect(['/opt/lockstep', DAEMON].filter((path) => existsSync(volume.path(path)))).toEqual([]);
});

test('the build signs inside out and staples last, and refuses half a signature', async () => {
  for (const name of ['codesign', 'pkgbuild', 'productbuild', 'xcrun', 'spctl'])
    writeScript(volume.path(`/tools/${name}`), `printf '%s|' ${name} "$@"; echo`);
  const build = (env: object) =>
    run(join(recipe, 'build.sh'), [], { env: { PATH: `${volume.path('/tools')}:/usr/bin:/bin`, ...env } });
  const application = { LOCKSTEP_APPLICATION_IDENTITY: 'App (T)', LOCKSTEP_NOTARY_PROFILE: 'notary' };
  expect(await build(application)).toMatchObject({ code: 1, stdout: '' });
  expect((await build({})).stdout).not.toMatch(/runtime|notarytool/);
  const { stdout } = await build({ ...application, LOCKSTEP_INSTALLER_IDENTITY: 'Installer (T)' });
  const steps = [
    /^codesign.*\|App \(T\)\|--options\|runtime\|.*lock\.node\|$/,
    /^codesign.*\|runtime\|.*--identifier\|dev\.lockstep\.agent\|--entitlements\|/,
    /^codesign.*\|runtime\|.*--identifier\|dev\.lockstep\.agent\.daemon\|.*lockstep-daemon\|$/,
    /^codesign\|--verify/,
    /^pkgbuild.*--version\|1\.2\.3\|/,
    /^productbuild.*\|Installer \(T\)\|.*lockstep-agent-1\.2\.3-darwin-arm64\.pkg\|$/,
    /^xcrun\|notarytool\|submit.*--wait/,
    /^xcrun\|stapler\|staple/,
    /^spctl/,
  ];
  expect(stdout.trim().split('\n')).toEqual(steps.map((step) => expect.stringMatching(step)));
});
