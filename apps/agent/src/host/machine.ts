// What identifies this machine: its name and serial number for reports, and the marks by which a copy of it is
// noticed.
import { spawnSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { usableSerial, VERSION } from '@lockstep/protocol';
import type { Machine, Marks, PublicKey } from '@lockstep/trust';
import { currentPlatform } from './layout.js';
import type { Root } from './root.js';
import { readSmallFile } from './small-file.js';

interface Identifier {
  /** Files to read. The first that holds a value is used. */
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

export function describeMachine(root: Root): Machine {
  const name = hostnameUnder(root) || hostname() || 'unnamed';
  const serial = serialOf(root);
  return {
    hostname: name.slice(0, 255),
    platform: currentPlatform(),
    agentVersion: VERSION,
    ...(serial !== null && { serial }),
  };
}

function hostnameUnder(root: Root): string | undefined {
  if (root.folder === null) return undefined;
  try {
    return readFileSync(root.host('/etc/hostname'), 'utf8').split('\n')[0]?.trim();
  } catch {
    return undefined;
  }
}

/** Hashes of the machine's identifiers. They are keyed to the device, so no other program's record of them matches. */
export function marksOf(root: Root, key: Pick<PublicKey, 'x'>): Marks {
  const values = { serial: serialOf(root), hardwareId: hardwareIdOf(root), machineId: machineIdOf(root) };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value === null ? [] : [[name, createHmac('sha256', key.x).update(`${name} ${value}`).digest('hex')]],
    ),
  );
}

/** Null when the machine has none, or the caller may not read it. */
export function serialOf(root: Root): string | null {
  return identify(root, SERIAL);
}

/** The firmware's UUID, which a hypervisor makes anew for a copy. */
function hardwareIdOf(root: Root): string | null {
  return identify(root, HARDWARE_ID);
}

/** Linux only. An image holds none, or a placeholder, until its first boot. */
function machineIdOf(root: Root): string | null {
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

/** Runs the system's tools by their full paths, since the agent runs as root. */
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
