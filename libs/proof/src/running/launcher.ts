// Puts the real launcher on the scratch machine. The agent is mounted there, and one of its scripts installs the launcher
// before the runtime starts, with the trial's policy as the one that the machine holds.
import { join } from 'node:path';
import { wantsLauncher } from '@lockstep/targets';
import type { JsonObject, Platform, PolicyContent } from '@lockstep/model';
import { withLauncher } from '@lockstep/settings';
import type { ClientFixture } from '../machine/fixture.js';
import { DRIVER_FOLDER } from '../machine/plan.js';
import { mountAgent } from '../machine/mounts.js';
import type { Trial } from './runner.js';

export const INSTALLER = 'scratch-installer.cjs';
const JOB = `${DRIVER_FOLDER}/launcher-job.json`;
const USUAL_FOLDER = '/var/lib/lockstep/launcher';

/** A device's launcher, as it is on disk. */
export interface DeviceLauncher {
  /** As the device's managed file names it. The scratch machine gets the launcher at the same path. */
  folder: string;
  /** What the device's managed settings put in front of each hook and server. Null for nothing. */
  prefix: string | null;
  /**
   * The files that are there, by name. `changedTo` is the content, in base64, of one that is not what the agent
   * installed. The others hold the device's own paths, so the agent writes them afresh for the scratch machine.
   */
  files: Record<string, { mode: number; changedTo?: string }>;
}

export interface LauncherSource {
  /** The folder of the built agent. */
  agent: string;
  /** Without it, the launcher is a new one that passed its trial. */
  device?: DeviceLauncher;
}

/** What the installer is asked to do, in the file that its one argument names. */
export interface InstallerJob extends Pick<DeviceLauncher, 'folder'> {
  content: PolicyContent;
  files?: DeviceLauncher['files'];
  /** The folder that stands for the machine, when the job runs on the host. */
  root?: string;
}

interface Installed {
  fixture: ClientFixture;
  /** The trial's settings as a device installs them. */
  settings: JsonObject;
  /** What a client would put in front of each hook and server. */
  prefix: string | null;
}

/** The policy that the made-up machine holds. The trial's settings are hardened already. */
export function contentOf({ settings, extensions, learn }: Trial): PolicyContent {
  const header = { name: 'under-proof', extends: null, match: {}, priority: 0, hardening: 'none' } as const;
  return {
    ...header,
    settings,
    additions: [],
    tests: [],
    ...(extensions && { extensions }),
    ...(learn && { learn }),
  };
}

/** Adds nothing for a policy under which a device would have no launcher. Throws if the agent is missing. */
export function installLauncher(
  fixture: ClientFixture,
  trial: Trial,
  { agent, device }: LauncherSource,
  platform: Platform,
): Installed {
  const content = contentOf(trial);
  const { settings } = content;
  if (!wantsLauncher(content, platform)) return { fixture, settings, prefix: null };

  const folder = device?.folder ?? USUAL_FOLDER;
  const paths = { program: join(folder, 'launch'), marker: join(folder, 'outside') };
  const job: InstallerJob = { content, folder, files: device?.files };
  const { mounts, command } = mountAgent(join(agent, INSTALLER));
  return {
    fixture: {
      ...fixture,
      mounts: { ...fixture.mounts, ...mounts },
      files: [...(fixture.files ?? []), { path: JOB, content: JSON.stringify(job) }],
      setUp: [...command, JOB],
    },
    settings: withLauncher(settings, paths, platform),
    prefix: device ? device.prefix : paths.program,
  };
}
