// What holds for every account: managed sources, shared clients, and whether the sandbox can start.
import type { Availability, Json } from '@lockstep/model';
import { checkClientSandbox, type CanaryOptions } from '@lockstep/runtime';
import { resolveManaged, type DeviceSnapshot, type SettingsSource } from '@lockstep/targets';
import { NOBODY } from '../../host/accounts.js';
import { writableAmong } from '../../host/exposure.js';
import { DiskFiles, type Files } from '../../host/files.js';
import { currentPlatform } from '../../host/layout.js';
import { Root } from '../../host/root.js';
import { ACTIVITY_HOOK } from '../activity-hook.js';
import { systemClients } from './clients.js';
import type { System } from './systems/system.js';

/** The client sees these faults as it starts. It meets the others only when a command fails. */
const SEEN_AT_START = ['missing-program', 'native-windows', 'wsl1', 'unsupported-platform'];
/** The client has a helper of its own, so these say nothing about its sandbox. */
const OUR_OWN_FAULTS = ['missing-runtime', 'missing-seccomp-helper'];

export type Device = Omit<DeviceSnapshot, 'users'>;

export async function scanDevice(
  root: Root,
  files: Files,
  system: System,
  policy: Device['policy'],
): Promise<Device> {
  const { sources, strays, places, gaps } = system.devicePolicy(files);
  const isRoot = (uid: number): boolean => root.standsForRoot(uid);
  const options = canaryOptions(sources);
  // The sandbox's programs are the host's, and whoever can replace one decides what the sandbox is.
  const host = new DiskFiles(Root.open(undefined));
  const programs = [options.bwrapPath, options.socatPath].flatMap((path) =>
    path?.startsWith('/') ? [host.find(path)] : [],
  );
  // The client runs this outside its sandbox, with or without the launcher.
  const hook = policy ? [files.find(ACTIVITY_HOOK)].filter(({ stats }) => stats) : [];
  const writable = writableAmong([...places, ...programs, ...hook], isRoot);
  return {
    platform: currentPlatform(),
    policy,
    managed: sources,
    writable,
    strays,
    // If others can write the managed files, the programs that those name are not run.
    sandbox: await tryCanary(writable.length > 0 ? {} : options),
    clients: systemClients(files, root),
    gaps,
  };
}

function canaryOptions(sources: readonly SettingsSource[]): CanaryOptions {
  const { values } = resolveManaged(sources, currentPlatform());
  const setting = (name: string): Json | undefined => values.get(`sandbox.${name}`)?.value;
  const path = (name: string): string | undefined => {
    const value = setting(name);
    return typeof value === 'string' && value !== '' ? value : undefined;
  };
  return {
    bwrapPath: path('bwrapPath'),
    socatPath: path('socatPath'),
    weakerNested: setting('enableWeakerNestedSandbox') === true,
    allowAllUnixSockets: setting('network.allowAllUnixSockets') === true,
  };
}

async function tryCanary(options: CanaryOptions): Promise<Availability> {
  // Limits on user namespaces often spare root, so it tries as `nobody`, unless the namespace maps root alone.
  const result =
    process.geteuid?.() === 0
      ? await checkClientSandbox({ ...options, as: NOBODY }).catch(() => checkClientSandbox(options))
      : await checkClientSandbox(options);
  if (result.available) return { state: 'available' };
  if (OUR_OWN_FAULTS.includes(result.cause))
    return {
      state: 'unknown',
      reason: `Lockstep cannot try it, because ${result.reason}. Reinstall Lockstep`,
    };
  return {
    state: SEEN_AT_START.includes(result.cause) ? 'missing' : 'failing',
    reason: result.reason,
    fix: result.fix,
    ...(result.cause === 'seccomp-helper-stopped' && { helperOnly: true }),
  };
}
