// Why a sandbox cannot start on a machine, and what mends it.
import { readFileSync } from 'node:fs';

export type UnavailableCause =
  | 'native-windows'
  | 'wsl1'
  | 'unsupported-platform'
  | 'missing-program'
  | 'missing-runtime'
  | 'missing-seccomp-helper'
  | 'user-namespaces-off'
  | 'apparmor'
  | 'seccomp-helper-stopped'
  | 'not-confined'
  | 'canary-failed';

export interface Unavailable {
  available: false;
  cause: UnavailableCause;
  /** A clause, such as "bwrap is not installed". It may quote a program's output. */
  reason: string;
  /** Whole sentences. */
  fix: string;
}

export function unavailable(cause: UnavailableCause, reason: string, fix: string): Unavailable {
  return { available: false, cause, reason, fix };
}

/** `release` is the kernel's, which is how WSL1 shows: it ends in "-Microsoft", and WSL2's does not. */
export function unsupportedSystem(system: NodeJS.Platform, release: string): Unavailable | null {
  if (system === 'win32') {
    return unavailable('native-windows', 'native Windows has no sandbox', 'Work inside WSL2.');
  }
  if (system === 'linux' && release.endsWith('-Microsoft')) {
    const fix = 'Move to WSL2 with `wsl --set-version DISTRIBUTION 2`.';
    return unavailable('wsl1', 'WSL1 has no user namespaces', fix);
  }
  if (system === 'linux' || system === 'darwin') return null;
  return unavailable('unsupported-platform', `${system} has no sandbox`, 'Use Linux, WSL2 or macOS.');
}

/** On by default from Ubuntu 25.04. It denies every capability to what bubblewrap starts, whatever the sysctl says. */
const STRICT_PROFILE = 'bwrap-userns-restrict';
const LOAD_PROFILE =
  "`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`";

/** Explains a canary in which bubblewrap started and the seccomp helper did not. */
export function helperStopped(output: string): Unavailable {
  const file = `/etc/apparmor.d/${STRICT_PROFILE}`;
  return unavailable(
    'seccomp-helper-stopped',
    `bubblewrap starts, but the seccomp helper inside it is stopped (${firstLine(output)}), as it is under Ubuntu's AppArmor profile ${STRICT_PROFILE}`,
    `Turn that profile off with \`sudo ln -sf ${file} /etc/apparmor.d/disable/ && sudo apparmor_parser -R ${file}\`, then load one that allows \`userns\`: ${LOAD_PROFILE}. Where there is no such profile, allow nested user namespaces.`,
  );
}

/** Explains a canary that did not start, from what it printed and from the kernel's settings. */
export function diagnose(output: string, sysctl: (name: string) => string | null = readSysctl): Unavailable {
  const said = firstLine(output);
  const off = ['user.max_user_namespaces', 'kernel.unprivileged_userns_clone'].find(
    (name) => sysctl(name) === '0',
  );
  if (off) {
    // A sandbox sets the first of these for what runs in it.
    const [value, nested] = off.startsWith('user.')
      ? [15_000, ' If this ran inside a sandbox, run it outside instead.']
      : [1, ''];
    const fix = `Turn them on with \`sudo sysctl -w ${off}=${value}\`, and keep that in /etc/sysctl.d.${nested}`;
    return unavailable('user-namespaces-off', `user namespaces are turned off (${said})`, fix);
  }
  const restriction = 'kernel.apparmor_restrict_unprivileged_userns';
  if (sysctl(restriction) === '1' && /permi(ssion|tted)|namespace/i.test(said)) {
    const fix = `Give bwrap an AppArmor profile that allows \`userns\` (not ${STRICT_PROFILE}, which stops the seccomp helper): ${LOAD_PROFILE}. Or run \`sudo sysctl -w ${restriction}=0\`.`;
    return unavailable('apparmor', `AppArmor restricts user namespaces (${said})`, fix);
  }
  if (/namespace/i.test(said)) {
    const fix =
      'Allow unprivileged user namespaces. In a container, its seccomp profile must allow them too.';
    return unavailable('user-namespaces-off', `no user namespace can be made (${said})`, fix);
  }
  const fix =
    'Reinstall bubblewrap, socat and ripgrep, and check that `bwrap --unshare-all --ro-bind / / --proc /proc true` works.';
  return unavailable('canary-failed', `a trial command failed in the sandbox (${said})`, fix);
}

function firstLine(output: string): string {
  return output.trim().split('\n')[0]?.slice(0, 300) || 'it printed nothing';
}

function readSysctl(name: string): string | null {
  try {
    return readFileSync(`/proc/sys/${name.replace('.', '/')}`, 'utf8').trim();
  } catch {
    return null;
  }
}
