import { spawnSync } from 'node:child_process';
import { usableSerial } from '@lockstep/protocol';
import type { Root } from './root.js';
import { readSmallFile } from './small-file.js';

/** The second is for boards with no DMI. */
const LINUX_FILES = ['/sys/class/dmi/id/product_serial', '/sys/firmware/devicetree/base/serial-number'];
const TOOL_TIMEOUT_MS = 10_000;

let toolsAnswer: string | undefined;

/** Null when the machine has none, or the caller may not read it. */
export function serialOf(root: Root): string | null {
  if (root.folder === null && process.platform !== 'linux') {
    toolsAnswer ??= askSystem();
    return usableSerial(toolsAnswer ?? '');
  }
  return LINUX_FILES.map((path) => serialIn(root, path)).find((serial) => serial !== null) ?? null;
}

function serialIn(root: Root, path: string): string | null {
  const file = readSmallFile(root.host(path));
  return file.state === 'read' ? usableSerial(file.bytes.toString()) : null;
}

/** By full paths, since the agent runs as root. */
function askSystem(): string | undefined {
  if (process.platform === 'darwin') {
    const listing = outputOf('/usr/sbin/ioreg', ['-rd1', '-c', 'IOPlatformExpertDevice']);
    return /"IOPlatformSerialNumber" = "([^"]*)"/.exec(listing ?? '')?.[1];
  }
  const system = process.env.SystemRoot ?? 'C:\\Windows';
  return outputOf(`${system}\\System32\\WindowsPowerShell\\v1.0\\powershell.exe`, [
    '-NoProfile',
    '-NonInteractive',
    '-Command',
    '(Get-CimInstance Win32_BIOS).SerialNumber',
  ]);
}

function outputOf(program: string, args: string[]): string | undefined {
  const result = spawnSync(program, args, { encoding: 'utf8', timeout: TOOL_TIMEOUT_MS, windowsHide: true });
  return result.status === 0 ? result.stdout : undefined;
}
