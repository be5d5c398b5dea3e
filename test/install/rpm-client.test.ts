// A client that dnf installed has its version only in rpm's database.
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../support/programs.js';
import { workstation } from '../support/workstation.js';

const SPEC = `Name: claude-code
Version: 2.1.300
Release: 1
Summary: Stands in for the client
License: MIT
BuildArch: noarch
%description
%files
`;

test("the version of /usr/bin/claude comes from the device's rpm database", async () => {
  const machine = workstation();
  onTestFinished(() => machine.remove());
  machine.write('/usr/bin/claude', '');
  expect((await machine.status()).clients).toMatchObject([{ path: '/usr/bin/claude', version: null }]);

  machine.write('/build/client.spec', SPEC);
  const build = machine.path('/build');
  const database = ['--dbpath', machine.path('/var/lib/rpm')];
  expect(
    await run('rpmbuild', ['-bb', ...database, '--define', `_topdir ${build}`, `${build}/client.spec`]),
  ).toMatchObject({ code: 0 });
  const built = `${build}/RPMS/noarch/claude-code-2.1.300-1.noarch.rpm`;
  expect(await run('rpm', [...database, '--install', '--justdb', '--nodeps', built])).toMatchObject({
    code: 0,
  });
  expect((await machine.status()).clients).toMatchObject([{ path: '/usr/bin/claude', version: '2.1.300' }]);
});
