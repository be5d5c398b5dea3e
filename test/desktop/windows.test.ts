// The MSI as msitools reads it, and the detection script under PowerShell 7. Neither is Windows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { layoutOf } from '../../apps/agent/src/host/layout.js';
import { windowsProcesses } from '../../apps/agent/src/host/process-tables.js';
import { buildMsi } from '../../scripts/package/windows.js';
import { pwsh } from '../support/powershell.js';
import { run, scratch } from '../support/programs.js';
import { CONSTRAIN, constrained, scriptOf } from './constrained.fixture.js';
import { programFolder, python, writeScript } from './program.fixture.js';

const REMOVAL = 'REMOVE="ALL" AND NOT UPGRADINGPRODUCTCODE';
const out = scratch();
const installed = join(out.path, 'Lockstep/Agent');
let msi: string;
let detection: string;

beforeAll(async () => {
  [msi, detection] = (await buildMsi(programFolder(out.path, 'win32-x64', 'echo 1.2.3'))) as [string, string];
  await run('msiextract', ['-C', out.path, msi]);
});
afterAll(() => out.remove());

async function rows(table: string) {
  const { stdout } = await run('msiinfo', ['export', msi, table]);
  return stdout
    .split('\r\n')
    .slice(3, -1)
    .map((line) => line.split('\t'));
}

test('it installs the program folder for the machine, replaces any older build and refuses a newer one', async () => {
  expect(readFileSync(join(installed, 'lockstep-agent.exe'), 'utf8')).toContain('echo 1.2.3');
  expect(readFileSync(join(installed, 'srt/package.json'), 'utf8')).not.toBe('');
  expect(await rows('Directory')).toContainEqual(['LockstepFolder', 'ProgramFiles64Folder', 'Lockstep']);
  expect(Object.fromEntries(await rows('Property'))).toMatchObject({
    ALLUSERS: '1',
    ProductVersion: '1.2.3',
    REINSTALLMODE: 'amus',
  });
  // 2 only detects, and 256 includes the minimum.
  const ranges = (await rows('Upgrade')).map(
    ([, from, to, , flags, , name]) => `${name} ${from}..${to} ${flags}`,
  );
  expect(ranges.sort()).toEqual(['NEWER 1.2.3.. 2', 'OLDER 0.0.0.. 256']);
  expect((await rows('LaunchCondition'))[0]![0]).toBe('Installed OR NOT NEWER');
});

test('only a removal takes the policy and the task, and each step runs as SYSTEM while its files are there', async () => {
  const sequence = (await rows('InstallExecuteSequence')).sort((a, b) => Number(a[2]) - Number(b[2]));
  const actions = await rows('CustomAction');
  const names = sequence.map(([name]) => name!);
  const order =
    `LaunchConditions CostFinalize FindSchtasks FindAgent InstallInitialize RemoveExistingProducts DisableTask StopTask
    RemovePolicy DeleteTask RemoveFiles InstallFiles CreateTask StopOldDaemon StartTask InstallFinalize`.split(
      /\s+/,
    );
  expect(names.filter((name) => order.includes(name))).toEqual(order);
  expect(sequence.filter(([, when]) => when === REMOVAL).map(([name]) => name)).toEqual([
    'DisableTask',
    'RemovePolicy',
    'DeleteTask',
  ]);
  // 51 sets a property. 3122 runs the program that one names, deferred and as SYSTEM; 64 more ignores its failure.
  const typed = (type: number) => actions.filter((row) => Number(row[1]) === type);
  expect(typed(3122).map(([name]) => name)).toEqual(['RemovePolicy', 'CreateTask']);
  const programs = typed(51).map(([, , property]) => property);
  expect([...typed(3122), ...typed(3186)].filter(([, , program]) => programs.includes(program))).toHaveLength(
    actions.length - 2,
  );
});

test('the task runs one daemon as SYSTEM, from boot, on battery and without end, and starts it again', async () => {
  const texts = '{each.tag.split("}")[1]: (each.text or "").strip() for each in xml.parse(path).iter()}';
  expect(await python(texts, join(installed, 'task.xml'))).toMatchObject({
    BootTrigger: '',
    Interval: 'PT1M',
    MultipleInstancesPolicy: 'IgnoreNew',
    UserId: 'S-1-5-18',
    DisallowStartIfOnBatteries: 'false',
    StopIfGoingOnBatteries: 'false',
    ExecutionTimeLimit: 'PT0S',
    Command: String.raw`"%ProgramFiles%\Lockstep\Agent\lockstep-agent.exe"`,
    Arguments: `daemon --log-file "${layoutOf('windows').privateFolder}\\daemon.log"`,
  });
});

test('Intune detects this version or a later one, with its task enabled, in a constrained PowerShell', async () => {
  const versions = ['1.2.3', '1.10.0-rc.1', '1.2.2', 'broken'];
  for (const version of versions)
    writeScript(join(out.path, version, 'Lockstep/Agent/lockstep-agent.exe'), `echo ${version}`);
  const cases = [
    ...[...versions, 'absent'].map((version) => `${version} Running`),
    '1.2.3 Disabled',
    '1.2.3 Gone',
  ];
  const command = `
    function Get-ScheduledTask { if ($state -eq 'Gone') { throw 'No such task.' }; @{ State = $state } }${CONSTRAIN}
    foreach ($case in '${cases.join("', '")}') {
      $folder, $state = -split $case
      $env:ProgramW6432 = Join-Path '${out.path}' $folder
      $said = & '${detection}'
      "$LASTEXITCODE $said"
    }`;
  const { stdout, stderr } = await pwsh(['-Command', command]);
  const said = stdout.trim().split(/\s*\n/);
  expect([stderr, said]).toEqual([
    '',
    ['0 Lockstep Agent 1.2.3', '0 Lockstep Agent 1.10.0', '1', '1', '1', '1', '1'],
  ]);
});

test('a running client is listed with its owner by a constrained PowerShell', async () => {
  const client = { name: 'claude.exe', home: 'C:\\Users\\dév', executable: 'C:\\tools\\claude.exe' };
  const cim = `
    $started = [datetime]::new(2026, 1, 2, 3, 4, 5, [DateTimeKind]::Utc)
    function Get-CimInstance($class) {
      if ($class -eq 'Win32_UserProfile') { return @{ SID = 'S-1'; LocalPath = '${client.home}' } }
      7, 8 | ForEach-Object { @{ ProcessId = $_; Name = '${client.name}'; ExecutablePath = '${client.executable}'; CreationDate = $started } }
    }
    function Invoke-CimMethod($InputObject) { if ($InputObject.ProcessId -eq 7) { @{ Sid = 'S-1' } } }`;
  const { stdout, stderr } = await constrained(cim, scriptOf(windowsProcesses));
  expect(stderr).toBe('');
  expect(windowsProcesses(() => stdout)).toEqual([
    { ...client, pid: 7, uid: -1, commandLine: '', startedAt: Date.UTC(2026, 0, 2, 3, 4, 5) },
  ]);
});
