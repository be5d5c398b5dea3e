// Asks macOS and Windows for their processes. Linux has /proc, which processes.ts reads.
import * as z from 'zod';
import { askPowerShell, POWERSHELL, type Commands } from './system-programs.js';

/** One process. Only one that may be a client has more than its id, owner and name. */
export interface ProcessRow {
  pid: number;
  uid: number;
  /** Windows tells the owner by their profile folder. */
  home?: string;
  name: string;
  /** In milliseconds. */
  startedAt?: number;
  executable?: string;
  /** Its arguments, joined by spaces. They may hold secrets. */
  commandLine?: string;
  workingFolder?: string;
}

const PS_ROW = /^\s*(\d+)\s+(-?\d+)\s+(\w{3} +\w{3} +\d+ [\d:]{8} \d{4})\s+(\S+)\s*(.*)$/;
/** The native installer names each program after its version. */
const CLIENT_NAME = /^(\.?claude|codex|\d+\.\d+\.\d+)/;
const MAX_ASKED = 500;

export function macosProcesses(run: Commands): ProcessRow[] {
  const columns = ['pid', 'ruid', 'lstart', 'ucomm', 'args'].flatMap((name) => ['-o', `${name}=`]);
  const rows = run('ps', ['-A', '-ww', ...columns])
    .split('\n')
    .flatMap((line): Required<Omit<ProcessRow, 'home' | 'executable' | 'workingFolder'>>[] => {
      const [, pid, uid, started = '', name = '', commandLine = ''] = PS_ROW.exec(line) ?? [];
      if (pid === undefined) return [];
      return [{ pid: Number(pid), uid: Number(uid), name, startedAt: Date.parse(started), commandLine }];
    });
  const likely = new Set(
    rows
      .filter(
        ({ name, commandLine }) =>
          CLIENT_NAME.test(name) || (/^(node|bun)$/.test(name) && /claude|cli\.js/.test(commandLine)),
      )
      .slice(0, MAX_ASKED)
      .map(({ pid }) => pid),
  );
  const open = openFilesOf(run, [...likely]);
  return rows.map(({ commandLine, ...row }) =>
    likely.has(row.pid) ? { ...row, commandLine, ...open.get(row.pid) } : row,
  );
}

type OpenFiles = Pick<ProcessRow, 'executable' | 'workingFolder'>;

/** `ps` shows only the name that a program was started by. The first text file of a process is its executable. */
function openFilesOf(run: Commands, pids: number[]): Map<number, OpenFiles> {
  const found = new Map<number, OpenFiles>();
  if (pids.length === 0) return found;
  let output: string;
  try {
    // -b keeps it from waiting for a dead mount.
    output = run('/usr/sbin/lsof', ['-b', '-w', '-a', '-d', 'txt,cwd', '-p', pids.join(), '-F', 'fn']);
  } catch (error) {
    // It fails when one of them has ended, and still lists the others.
    output = (error as { stdout?: string | null }).stdout ?? '';
  }
  for (const part of output.split(/^p(?=\d+$)/m).slice(1)) {
    const [executable, workingFolder] = ['txt', 'cwd'].map(
      (kind) => new RegExp(`^f${kind}\\nn(/.*)`, 'm').exec(part)?.[1],
    );
    found.set(Number.parseInt(part), { executable, workingFolder });
  }
  return found;
}

export const WINDOWS_SCRIPT = String.raw`
$filter = "Name LIKE 'claude%' OR Name LIKE 'codex%' OR ((Name = 'node.exe' OR Name = 'bun.exe') AND CommandLine LIKE '%claude%')"
$found = @(Get-CimInstance Win32_Process -Filter $filter | Select-Object -First ${MAX_ASKED})
$homes = @{}
if ($found) { foreach ($each in Get-CimInstance Win32_UserProfile) { $homes[$each.SID] = $each.LocalPath } }
$answer = @{ rows = @(foreach ($each in $found) {
  $owner = Invoke-CimMethod -InputObject $each -MethodName GetOwnerSid -ErrorAction SilentlyContinue
  if ($owner.Sid -and $homes[$owner.Sid] -and $each.ExecutablePath) {
    @{
      pid = $each.ProcessId; name = $each.Name; home = $homes[$owner.Sid]; started = '{0:o}' -f $each.CreationDate
      executable = $each.ExecutablePath; commandLine = "$($each.CommandLine)"
    }
  }
}) }`;

const text = z.string();
const windowsAnswer = z.object({
  rows: z.array(
    z.object({ pid: z.number(), name: text, home: text, started: text, executable: text, commandLine: text }),
  ),
});

/** Only those that may be clients: Windows has no uids by which the others would show an account. */
export function windowsProcesses(run: Commands): ProcessRow[] {
  const { rows } = windowsAnswer.parse(askPowerShell(run, POWERSHELL, WINDOWS_SCRIPT));
  return rows.map(({ started, ...row }) => ({ ...row, uid: -1, startedAt: Date.parse(started) }));
}
