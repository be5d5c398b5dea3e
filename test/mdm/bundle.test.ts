import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { approvalRoutes, enrollmentRoutes } from '@lockstep/protocol';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { findSettings } from '../../apps/agent/src/commands/enroll/sources.js';
import { Root } from '../../apps/agent/src/host/root.js';
import { CONSTRAIN, constrained, scriptOf } from '../desktop/constrained.fixture.js';
import { independent, setRule } from '../server/people.fixture.js';
import { scratchDevice } from '../support/device.js';
import { readPlists } from '../support/plist.js';
import { migratedDatabase } from '../support/databases.js';
import { pwsh } from '../support/powershell.js';
import { AGENT, lockstep, run } from '../support/programs.js';
import { startServer } from '../support/server.js';
import { workstation } from '../support/workstation.js';

const server = await startServer({ databaseUrl: await migratedDatabase() });
const desk = scratchDevice();
afterAll(async () => {
  await server.remove();
  desk.remove();
});

const bundle = (tool: string, out: string, ...more: string[]) =>
  lockstep(['mdm', 'bundle', '--for', tool, '--out', desk.path(out), '--json', ...more], { env: server.env });
const tokens = () => server.client.call(enrollmentRoutes.list, {});

const ADDRESS = "https://lockstep.example.com/it's&$(x)";
const TOKEN = `lse1.${'a'.repeat(43)}.${'b'.repeat(43)}`;
await run(
  'openssl',
  'req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out ca.pem'.split(' '),
  { cwd: desk.root },
);
const PROXY = 'http://proxy.example.com:3128';
const GIVEN = ['--proxy', PROXY, '--token', TOKEN, '--server', ADDRESS, '--ca', desk.path('ca.pem')];
const [jamf, kandji] = await Promise.all([
  bundle('jamf', 'jamf', ...GIVEN, '--team-id', 'ABCDE12345'),
  bundle('kandji', 'kandji', ...GIVEN),
  bundle('intune', 'intune', ...GIVEN),
]);

test("the profiles parse, and keep to the agent's own domain", async () => {
  const texts = ['enrollment', 'full-disk-access', 'background-item'].map((name) =>
    desk.read(`jamf/${name}.mobileconfig`),
  );
  const profiles = await readPlists(...texts);
  const [enrollment, access, background] = profiles.map(({ PayloadContent }) => PayloadContent[0]);
  const values = {
    ServerURL: ADDRESS,
    EnrollmentToken: TOKEN,
    CertificateAuthority: desk.read('ca.pem'),
    ProxyURL: PROXY,
  };
  expect(enrollment.PayloadContent).toEqual({
    'dev.lockstep.agent': { Forced: [{ mcx_preference_settings: values }] },
  });
  expect(access.Services.SystemPolicyAllFiles).toMatchObject([
    {
      Identifier: '/opt/lockstep/lockstep-daemon',
      Allowed: true,
      CodeRequirement: expect.stringMatching(
        /^identifier "dev.lockstep.agent.daemon" .*OU\] = "ABCDE12345"$/,
      ),
    },
  ]);
  expect(background.Rules).toEqual([
    { RuleType: 'Label', RuleValue: 'dev.lockstep.agent', TeamIdentifier: 'ABCDE12345' },
  ]);
  expect(
    new Set([...profiles, enrollment, access, background].map(({ PayloadUUID }) => PayloadUUID)).size,
  ).toBe(6);
  expect([jamf.json.warnings, kandji.json.warnings]).toEqual([[], [expect.stringContaining('--team-id')]]);
});

test('only the enrolment files hold the token, and only their owner can read them', () => {
  const files = readdirSync(desk.path('intune')).filter((name) =>
    desk.read(`intune/${name}`).includes(TOKEN),
  );
  expect(files).toEqual(['enroll-linux.sh', 'enroll-windows.ps1', 'enrollment.mobileconfig']);
  for (const name of files) expect(statSync(desk.path(`intune/${name}`)).mode & 0o777).toBe(0o600);
  expect(jamf.stdout).not.toContain(TOKEN);
});

test('the enrolment scripts keep their values as text, in a constrained PowerShell too', async () => {
  const registry = `
    $stored = @{}
    function Test-Path($Path, $LiteralPath) { $stored.Count -gt 0 }
    function New-Item {}
    function Set-ItemProperty($LiteralPath, $Name, $Value) { $stored[$Name] = $Value }
    function Get-ItemProperty($LiteralPath) { $stored }`;
  const read = (run) => findSettings(Root.open(desk.root), 'windows', run);
  const { stdout, stderr } = await constrained(
    registry,
    desk.read('intune/enroll-windows.ps1') + scriptOf(read),
  );
  expect(
    read(() => stdout),
    stderr,
  ).toMatchObject({
    settings: { server: ADDRESS, token: TOKEN, proxy: PROXY, ca: expect.stringContaining('CERTIFICATE') },
  });
  await run('sh', [
    '-c',
    desk.read('intune/enroll-linux.sh').replace('/etc/lockstep', desk.path('settings')),
  ]);
  expect(JSON.parse(desk.read('settings/enrollment.json'))).toEqual({
    server: ADDRESS,
    token: TOKEN,
    ca: desk.read('ca.pem'),
    proxy: PROXY,
  });
  expect(statSync(desk.path('settings/enrollment.json')).mode & 0o777).toBe(0o600);
});

test("the compliance scripts pass on the agent's word alone, by the rules' own names and types", async () => {
  const machine = workstation();
  onTestFinished(() => machine.remove());
  await machine.enrollUnder('standard');
  const agent = 'programs/Lockstep/Agent/lockstep-agent.exe';
  const install = (command: string) => {
    desk.write(agent, `#!/bin/sh\n${command}\n`);
    chmodSync(desk.path(agent), 0o755);
  };
  const shell = (tool: string) =>
    run('sh', [
      '-c',
      desk.read(`${tool}/compliance.sh`).replace('/opt/lockstep/lockstep-agent', desk.path(agent)),
    ]);
  const meets = (system: string, { code, stdout, json }) => {
    expect([code, stdout.trim().split('\n').length]).toEqual([0, 1]);
    const results = JSON.parse(desk.read(`intune/rules-${system}.json`)).Rules.map((rule) => {
      expect([rule.DataType, typeof json[rule.SettingName], rule.RemediationStrings[0].Language]).toEqual([
        'String',
        'string',
        'en_US',
      ]);
      return (json[rule.SettingName] === rule.Operand) === (rule.Operator === 'IsEquals');
    });
    return results.every(Boolean);
  };
  const outcomes = async () => {
    const env = { ProgramW6432: desk.path('programs'), ProgramFiles: desk.path('x86') };
    const [attribute, audit, linux, windows] = await Promise.all([
      shell('jamf'),
      shell('kandji'),
      shell('intune'),
      pwsh(['-Command', `${CONSTRAIN}; & '${desk.path('intune/compliance.ps1')}'`], { env }),
    ]);
    return [
      /^<result>([\w-]+).*<\/result>\n$/.exec(attribute.stdout)?.[1],
      audit.code,
      meets('linux', linux),
      meets('windows', windows),
    ];
  };

  expect(await outcomes()).toEqual(['unmanaged', 1, false, false]);
  install('echo crashed');
  expect(await outcomes()).toEqual(['unknown', 1, false, false]);
  install(`exec '${process.execPath}' '${AGENT}' --root '${machine.root}' "$@"`);
  expect(await outcomes()).toEqual(['compliant', 0, true, true]);
  rmSync(machine.path('/var/lib/lockstep/public/result.json'));
  expect(await outcomes()).toEqual(['unknown', 1, false, false]);
});

test('a second bundle in one folder is refused before it makes a token', async () => {
  const { json } = await bundle('linux', 'twice');
  expect(json).toMatchObject({
    shipped: true,
    enrollment: { uses: 100 },
    warnings: [expect.stringContaining('--server')],
  });
  const [file, made] = [desk.read('twice/enrollment.json'), await tokens()];
  expect((await bundle('linux', 'twice')).json.error.code).toBe('exists');
  expect([desk.read('twice/enrollment.json'), await tokens()]).toEqual([file, made]);
  await bundle('linux', 'twice', '--force');
  expect(desk.read('twice/enrollment.json')).not.toBe(file);
});

test('a token that the two-person rule holds is written, and enrols a daemon once approved', async () => {
  const approver = await independent(server, 'approver-1', 'approver');
  await setRule(server.client, true);
  const { json } = await bundle('linux', 'held', '--label', 'team=ops');
  expect(json).toMatchObject({ shipped: false, enrollment: null });
  expect(desk.read('held/STEPS.md')).toContain(`approvals approve ${json.approval.id}`);
  await approver.client.call(approvalRoutes.approve, { params: { id: json.approval.id }, body: {} });

  const device = scratchDevice();
  device.write('/etc/lockstep/enrollment.json', readFileSync(join(json.folder, 'enrollment.json')));
  const daemon = device.startAgent(['daemon']);
  onTestFinished(async () => {
    await daemon.stop();
    device.remove();
  });
  await daemon.prints(/Following/);
  const { checks } = (await device.agent(['doctor', '--json'])).json;
  expect(checks.filter(({ state }) => state === 'ok').map(({ name }) => name)).toEqual(
    expect.arrayContaining(['server', 'identity', 'clock']),
  );
  expect(await tokens()).toContainEqual(expect.objectContaining({ labels: { team: 'ops' }, used: 1 }));
});
