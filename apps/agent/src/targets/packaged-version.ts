// The version of a program that has no manifest beside it, from the system's own records.
import { textOf, type Files } from '../host/files.js';
import type { Root } from '../host/root.js';
import { askPowerShell, POWERSHELL, runSystemProgram, type Commands } from '../host/system-programs.js';

const RPM_DATABASES = ['/usr/lib/sysimage/rpm', '/var/lib/rpm'];
const RPM_FILES = ['rpmdb.sqlite', 'Packages', 'Packages.db'];
const MAX_MIB = 64;

interface Packaged {
  command: string;
  systemPackages: string[];
}

/** From dpkg, apk, pacman or rpm. Null for a file that lies where none of them installs the command. */
export function packagedVersion(
  files: Files,
  path: string,
  { command, systemPackages }: Packaged,
  root: Root,
): string | null {
  const isInOwnFolder = (name: string): boolean =>
    ['/opt', '/usr/lib', '/usr/libexec'].some((folder) => path.startsWith(`${folder}/${name}/`));
  if (path !== `/usr/bin/${command}` && !systemPackages.some(isInOwnFolder)) return null;
  for (const source of [dpkg, apk, pacman, rpm]) {
    const [version] = source(files, systemPackages, root).flatMap((text) => versionIn(text) ?? []);
    if (version) return version;
  }
  return null;
}

/** A removed package stays in dpkg's list for as long as its settings do. */
function dpkg(files: Files, names: string[]): string[] {
  return entriesOf(files, '/var/lib/dpkg/status', 'Package: ', names)
    .filter((entry) => !/^Status: .* (config-files|not-installed)$/m.test(entry))
    .flatMap((entry) => /^Version: (.*)/m.exec(entry)?.[1] ?? []);
}

function apk(files: Files, names: string[]): string[] {
  return ['/lib/apk/db/installed', '/usr/lib/apk/db/installed']
    .flatMap((file) => entriesOf(files, file, 'P:', names))
    .flatMap((entry) => /^V:(.*)/m.exec(entry)?.[1] ?? []);
}

/** Each package has a folder NAME-VERSION-RELEASE. */
function pacman(files: Files, names: string[]): string[] {
  const folder = '/var/lib/pacman/local';
  return (files.find(folder).stats ? files.list(folder).names : []).flatMap((entry) => {
    const [, name = '', version = ''] = /^(.*)-([^-]+)-[^-]+$/.exec(entry) ?? [];
    return names.includes(name) ? [version] : [];
  });
}

/** Its database has had three formats, so only the system's own rpm can read it. */
function rpm(files: Files, names: string[], root: Root): string[] {
  const database = RPM_DATABASES.find((folder) =>
    RPM_FILES.some((name) => files.find(`${folder}/${name}`).stats),
  );
  if (!database) return [];
  return names.flatMap((name) => {
    try {
      const query = ['--query', '--queryformat', '%{VERSION}\\n', name];
      return [runSystemProgram('rpm', ['--dbpath', root.host(database), ...query])];
    } catch {
      return [];
    }
  });
}

function entriesOf(files: Files, file: string, label: string, names: string[]): string[] {
  if (!files.find(file).stats) return [];
  const heading = new RegExp(`^${label}(${names.join('|')})$`, 'm');
  return textOf(files, file, MAX_MIB)
    .split('\n\n')
    .filter((entry) => heading.test(entry));
}

/** What Explorer shows as a Windows program's version. Null on any other system. */
export function fileVersion(
  path: string,
  run: Commands | null = process.platform === 'win32' ? runSystemProgram : null,
): string | null {
  if (!run || !/\.exe$/i.test(path)) return null;
  // A user chose the path. As escapes in JSON, none of it can end the quotes.
  const escaped = path.replace(/[^]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const script = `$answer = @{ version = (Get-Item -LiteralPath (ConvertFrom-Json '"${escaped}"')).VersionInfo.FileVersion }`;
  try {
    return versionIn((askPowerShell(run, POWERSHELL, script) as { version: string | null }).version ?? '');
  } catch {
    return null;
  }
}

/** Without a package's epoch and release. */
function versionIn(text: string): string | null {
  return /^(?:\d+:)?(\d{1,9}\.\d{1,9}\.\d{1,9})/.exec(text)?.[1] ?? null;
}
