// What is mounted on the scratch machine so that it can run Lockstep's own scripts: Node, srt and the agent.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { findInstall, isSelfContained } from '@lockstep/runtime';
import { DRIVER_FOLDER } from './plan.js';

const PACKAGE = '@anthropic-ai/sandbox-runtime';
const AGENT_FOLDER = `${DRIVER_FOLDER}/agent`;
const NODE = `${DRIVER_FOLDER}/node/bin/node`;

export interface MountedScript {
  /** The host's files and folders, by their path inside. */
  mounts: Record<string, string>;
  files: { path: string; content: Buffer }[];
  /** What starts the script there. */
  command: string[];
}

/** srt's folder, as a script of ours finds it. Throws if either is missing. */
function srtBeside(script: string): string {
  const install = isSelfContained() || existsSync(script) ? findInstall(script) : null;
  if (!install) throw new Error(`${PACKAGE} or ${script} is missing. Reinstall Lockstep.`);
  return install;
}

export function srtVersionBeside(script: string): string {
  const manifest = readFileSync(join(srtBeside(script), 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

/** The prover needs only srt's bundle beside it. */
export function mountProver(prover: string): MountedScript {
  if (isSelfContained()) return mountExecutable(prover);
  return {
    mounts: nodeAndSrt(prover),
    files: [prover, join(dirname(prover), 'srt.cjs')].map((file) => ({
      path: `${DRIVER_FOLDER}/${basename(file)}`,
      content: readFileSync(file),
    })),
    command: [NODE, `${DRIVER_FOLDER}/${basename(prover)}`],
  };
}

/** The whole agent, and a command for one of its scripts. */
export function mountAgent(script: string): MountedScript {
  if (isSelfContained()) return mountExecutable(script);
  return {
    mounts: { ...nodeAndSrt(script), [AGENT_FOLDER]: dirname(script) },
    files: [],
    command: [NODE, join(AGENT_FOLDER, basename(script))],
  };
}

/** The self-contained agent has every script in it. */
function mountExecutable(script: string): MountedScript {
  const command = [process.execPath, script].map((file) => join(AGENT_FOLDER, basename(file)));
  return { mounts: { [AGENT_FOLDER]: dirname(process.execPath) }, files: [], command };
}

function nodeAndSrt(script: string): MountedScript['mounts'] {
  const libraries = join(dirname(realpathSync(process.execPath)), '../lib');
  return {
    [NODE]: process.execPath,
    [`${DRIVER_FOLDER}/node_modules/${PACKAGE}`]: srtBeside(script),
    // Some builds of Node keep shared libraries beside their own folder. The system's are there already.
    ...(!/^(\/usr)?\/lib$/.test(libraries) &&
      existsSync(libraries) && { [join(NODE, '../../lib')]: libraries }),
  };
}
