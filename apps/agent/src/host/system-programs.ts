// The operating system's own programs, which the agent asks for accounts and for the Windows registry.
import { execFileSync } from 'node:child_process';

/** Runs one of the system's own programs and returns its output. It throws when the program fails. */
export type Commands = (program: string, args: string[]) => string;

export const POWERSHELL = String.raw`C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe`;

export const runSystemProgram: Commands = (program, args) =>
  execFileSync(program, args, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
    env: { ...process.env, PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    windowsHide: true,
    timeout: 15_000,
    maxBuffer: 64 * 1024 * 1024,
  });

// Application control puts PowerShell in Constrained Language Mode, which forbids .NET's encoders. Escapes in the JSON
// get any text past the console's code page without them.
const PRINT_ANSWER = String.raw`
-join @(foreach ($part in (ConvertTo-Json $answer -Depth 6 -Compress) -csplit '([^ -~])') {
  if ($part -cmatch '[^ -~]') { '\' + 'u{0:x4}' -f [int][char]$part } else { $part }
})`;

/**
 * Returns what `script` leaves in `$answer`. It may run in Constrained Language Mode, so it must use cmdlets and
 * operators, and call methods only on strings, arrays and hashtables.
 */
export function askPowerShell(run: Commands, powershell: string, script: string): unknown {
  const whole = `$ErrorActionPreference = 'Stop'\n${script}${PRINT_ANSWER}`;
  const encoded = Buffer.from(whole, 'utf16le').toString('base64');
  const output = run(powershell, ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded]);
  // The console may add a byte order mark, and break a long line.
  return JSON.parse(output.replaceAll(/[^ -~]/g, ''));
}
