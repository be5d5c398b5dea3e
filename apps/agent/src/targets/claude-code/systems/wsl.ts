import { readManagedFolder } from '../managed-folder.js';
import { linux } from './linux.js';
import { POLICY_KEY, readRegistry, registrySource } from './registry.js';
import type { Commands, System } from './system.js';

const DRIVE = '/mnt/c';
const POWERSHELL = `${DRIVE}/Windows/System32/WindowsPowerShell/v1.0/powershell.exe`;

/** Linux, and the Windows side's policy, which `wslInheritsWindowsSettings` lets outrank it. */
export function wsl(run: Commands): System {
  const base = linux(run);
  return {
    ...base,
    devicePolicy(files) {
      const own = base.devicePolicy(files);
      if (!files.find(`${DRIVE}/Windows`).stats) return own;
      const { sources } = readManagedFolder(files, `${DRIVE}/Program Files/ClaudeCode`, false);
      own.sources.push(...sources.map((source) => ({ ...source, windows: true })));
      try {
        const { machine, current } = readRegistry(run, POWERSHELL);
        own.sources.push(
          registrySource('HKLM', 'os-policy', machine),
          registrySource('HKCU', 'user-registry', current),
        );
      } catch {
        own.gaps.push({ file: `HKLM\\${POLICY_KEY}`, reason: 'PowerShell could not be run from WSL' });
      }
      return own;
    },
  };
}
