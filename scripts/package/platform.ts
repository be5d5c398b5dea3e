export const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'win32-x64'] as const;
export const HOST = `${process.platform}-${process.arch}`;

export interface Target {
  platform: (typeof PLATFORMS)[number];
  os: 'linux' | 'darwin' | 'win32';
  arch: 'x64' | 'arm64';
}

export function targetOf(name: string): Target {
  if (name === 'darwin-x64') {
    throw new Error(
      'Node does not support single executables on Intel Macs, so there is no package for them. There, install Node 24 and Lockstep\'s npm package, and have launchd run "lockstep-agent daemon".',
    );
  }
  const platform = PLATFORMS.find((each) => each === name);
  if (!platform) throw new Error(`The agent is not built for ${name}. Choose from: ${PLATFORMS.join(', ')}.`);
  const [os, arch] = platform.split('-') as [Target['os'], Target['arch']];
  return { platform, os, arch };
}

/** The platform that an executable's header names, such as `linux-x64`. Null if it is not ELF, Mach-O or PE. */
export function platformOf(bytes: Buffer): string | null {
  if (bytes.length < 64) return null;
  const name = (os: string, machine: number, x64: number, arm64: number): string =>
    `${os}-${{ [x64]: 'x64', [arm64]: 'arm64' }[machine] ?? 'other'}`;
  const magic = bytes.readUInt32BE(0);
  if (magic === 0x7f454c46) return name('linux', bytes.readUInt16LE(18), 0x3e, 0xb7);
  if (magic === 0xcffaedfe) return name('darwin', bytes.readUInt32LE(4), 0x1000007, 0x100000c);
  if (magic === 0xcafebabe) return 'darwin-universal';
  const pe = bytes.readUInt32LE(0x3c);
  const isPe = bytes.toString('latin1', 0, 2) === 'MZ' && bytes.toString('latin1', pe, pe + 4) === 'PE\0\0';
  return isPe && pe + 6 <= bytes.length ? name('win32', bytes.readUInt16LE(pe + 4), 0x8664, 0xaa64) : null;
}
