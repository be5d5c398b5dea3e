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

/** `script` prints JSON, in base64. */
export function askPowerShell(run: Commands, powershell: string, script: string): unknown {
  const encoded = Buffer.from(script, 'utf16le').toString('base64');
  const output = run(powershell, ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded]);
  return JSON.parse(Buffer.from(output, 'base64').toString());
}
