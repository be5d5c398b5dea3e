// The systems' programs are stand-ins here, which print what their manuals describe.
import { expect, test } from 'vitest';
import { listProcesses } from './processes.js';
import { Root } from './root.js';

const MACHINE = Root.open(undefined);

test('on macOS, ps gives every owner, and lsof the executables of likely clients', () => {
  const started = 'Fri Jan  1 09:00:00 2027';
  const ps = [
    `    1     0 ${started}     launchd          /sbin/launchd`,
    `  501   501 ${started}     2.1.200          claude -p secret`,
    `  502   501 ${started}     node             node /Users/dev/My Tools/cli.js`,
    `  503   501 ${started}     node             claude      HOME=/Users/dev`,
  ];
  const lsof = 'p501\nfcwd\nn/Users/dev\nftxt\nn/Users/dev/claude/versions/2.1.200\nftxt\nn/usr/lib/dyld\n';
  const run = (program: string, args: string[]) => {
    if (program === 'ps') return ps.join('\n');
    expect(args).toContain('501,502,503');
    throw Object.assign(new Error('One has ended.'), { stdout: lsof });
  };
  const processes = listProcesses(MACHINE, run, 'macos');
  expect(processes.map(({ uid }) => uid)).toEqual([0, 501, 501, 501]);
  expect(processes.map((each) => each.program())).toMatchObject([
    null,
    { executable: '/Users/dev/claude/versions/2.1.200', scripts: [] },
    { scripts: expect.arrayContaining(['/Users/dev/My Tools/cli.js']) },
    { executable: 'node', title: 'claude', scripts: [] },
  ]);
  expect(processes[1]?.program()?.started().at).toBe(new Date(2027, 0, 1, 9).getTime());
});

test('on Windows, a process has the home of its owner, and a script with a space in its path', () => {
  const [node, script] = ['C:\\Program Files\\nodejs\\node.exe', 'C:\\Users\\A B\\tools\\cli.js'];
  const row = {
    pid: 7,
    name: 'node.exe',
    home: 'C:\\Users\\A B',
    started: '2027-01-01T09:00:00.0000000+01:00',
    executable: node,
    commandLine: `"${node}" "${script}" -p secret`,
  };
  const [found] = listProcesses(MACHINE, () => JSON.stringify({ rows: [row] }), 'windows');
  expect(found).toMatchObject({ uid: -1, home: row.home });
  expect(found?.program()).toMatchObject({ executable: node, scripts: expect.arrayContaining([script]) });
});
