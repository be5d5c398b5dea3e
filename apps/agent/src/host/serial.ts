import { spawnSync } from 'node:child_process';
import { usableSerial } from '@lockstep/protocol';
import type { Root } from './root.js';
import { readSmallFile } from './small-file.js';

interface Identifier {
  /** The first that holds one counts. */
  linux: string[];
  /** A key of `ioreg`. */
  macos: string;
  /** An expression of PowerShell. */
  windows: string;
}

const SERIAL: Identifier = {
  // The second is for boards with no DMI.
  linux: ['/sys/class/dmi/id/product_serial', '/sys/firmware/devicetree/base/serial-number'],
  macos: 'IOPlatformSerialNumber',
  windows: '(Get-CimInstance Win32_BIOS).SerialNumber',
};
const HARDWARE_ID: Identifier = {
  linux: ['/sys/class/dmi/id/product_uuid'],
  macos: 'IOPlatformUUID',
  windows: '(Get-CimInstance Win32_ComputerSystemProduct).UUID',
};
const TOOL_TIMEOUT_MS = 10_000;

const toolsAnswers = new Map<Identifier, string | undefined>();

/** Null when the machine has none, or the caller may not read it. */
export function serialOf(root: Root): string | null {
  return identify(root, SERIAL);
}

/** The firmware's UUID, which a hypervisor makes anew for a copy. */
export function hardwareIdOf(root: Root): string | null {
  return identify(root, HARDWARE_ID);
}

/** Linux only. An image holds none, or a placeholder, until its first boot. */
export function machineIdOf(root: Root): string | null {
  const id = serialIn(root, '/etc/machine-id');
  return id !== null && /^[0-9a-f]{32}$/.test(id) ? id : null;
}

function identify(root: Root, identifier: Identifier): string | null {
  if (root.folder === null && process.platform !== 'linux') {
    if (!toolsAnswers.has(identifier)) toolsAnswers.set(identifier, askSystem(identifier));
    return usableSerial(toolsAnswers.get(identifier) ?? '');
  }
  return identifier.linux.map((path) => serialIn(root, path)).find((serial) => serial !== null) ?? null;
}

function serialIn(root: Root, path: string): string | null {
  const file = readSmallFile(root.host(path));
  return file.state === 'read' ? usableSerial(file.bytes.toString()) : null;
}

/** By full paths, since the agent runs as root. */
function askSystem({ macos, windows }: Identifier): string | undefined {
  if (process.platform === 'darwin') {
    const listing = outputOf('/usr/sbin/ioreg', ['-rd1', '-c', 'IOPlatformExpertDevice']);
    return new RegExp(`"${macos}" = "([^"]*)"`).exec(listing ?? '')?.[1];
  }
  const system = process.env.SystemRoot ?? 'C:\\Windows';
  return outputOf(`${system}\\System32\\WindowsPowerShell\\v1.0\\powershell.exe`, [
    '-NoProfile',
    '-NonInteractive',
    '-Command',
    windows,
  ]);
}

function outputOf(program: string, args: string[]): string | undefined {
  const result = spawnSync(program, args, { encoding: 'utf8', timeout: TOOL_TIMEOUT_MS, windowsHide: true });
  return result.status === 0 ? result.stdout : undefined;
}
