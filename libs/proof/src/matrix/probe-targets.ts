// From a rule to something that a probe can aim at on the scratch machine.
import { posix } from 'node:path';
import { selfAndParents } from '@lockstep/runtime';
import {
  containsPath,
  formatDomainPattern,
  parseEndpoint,
  type DomainPattern,
  type PathPattern,
} from '@lockstep/settings';
import { LAYOUT } from '../machine/fixture.js';
import { DRIVER_FOLDER, pathOf, programsOf } from '../machine/plan.js';
import { NOT_OURS } from '../machine/scratch-machine.js';
import type { RowProbe } from './matrix.js';

export const CANARY = 'canary';
/** A policy does not say whether a path is a file. Either would test the rule, so the likelier one is created. */
const LIKELY_A_FILE =
  /.\.(?!d$)[a-z]\w*$|(?<!s)rc$|^\.netrc$|(token|credentials|pass|shadow|history|profile|\wconfig)$/;
const SHELL_BUILT_INS =
  /\/(cd|echo|printf|pwd|test|true|false|export|set|kill|exec|eval|source|type|command|:|\[)$/;
const MACHINE_FOLDERS = [
  `${LAYOUT.project}/.claude`,
  `${LAYOUT.project}/.git`,
  `${LAYOUT.home}/.claude`,
  '/tmp',
  LAYOUT.managedFolder,
];

export function hostIn({ reach, host, port }: DomainPattern): string {
  const name = { exact: host, subdomains: `${CANARY}.${host}`, any: 'any.lockstep.example' }[reach];
  return formatDomainPattern({ reach: 'exact', host: name, port: port ?? 443 });
}

/** A path that the pattern names. */
export function pathIn({ path, glob }: PathPattern): string {
  if (!glob) return path;
  return path
    .replace(/\[([!^]?)([^\]])[^\]]*\]/g, (_, negated: string, first: string) => (negated ? '_' : first))
    .replace(/\*+/g, CANARY)
    .replaceAll('?', 'x');
}

/** As a person writes it: `./x`, `~/x` or `/x`. */
export function spelled(path: string): string {
  if (containsPath(LAYOUT.project, path)) return `.${path.slice(LAYOUT.project.length)}`;
  return containsPath(LAYOUT.home, path) ? `~${path.slice(LAYOUT.home.length)}` : path;
}

/** Keeps the paths of one machine from being both a file and a folder. */
export class Disk {
  readonly #folders: Set<string>;
  readonly #files: Set<string>;

  constructor(ofRules: readonly string[], ofTests: readonly string[]) {
    this.#files = new Set(ofTests.map(pathOf));
    const above = [...ofRules, ...this.#files].map((path) => posix.dirname(path));
    this.#folders = new Set([...new Set([...above, ...MACHINE_FOLDERS])].flatMap(selfAndParents));
  }

  /** The probe with a target that this machine can hold. */
  placed({ kind, target, by }: RowProbe): RowProbe {
    const aimed = kind === 'command' ? target : kind === 'connect' ? endpointOf(target) : this.fileAt(target);
    return { kind, target: aimed, ...(by && { by }) };
  }

  /** A file at or under the path of a rule. */
  fileUnder(path: string): string {
    const isFile = this.#files.has(path) || LIKELY_A_FILE.test(posix.basename(path));
    return isFile ? this.fileAt(path) : this.fileAt(posix.join(path, CANARY));
  }

  /** The file that a test names, or one inside it if it has to be a folder. */
  fileAt(target: string): string {
    const path = pathOf(target);
    return this.#folders.has(path) ? this.fileAt(posix.join(path, CANARY)) : spelled(path);
  }
}

function endpointOf(target: string): string {
  const endpoint = target.startsWith('unix:') ? null : parseEndpoint(target);
  return endpoint ? formatDomainPattern({ reach: 'exact', ...endpoint }) : target;
}

/** Why the scratch machine cannot hold this probe, or null. */
export function obstacleTo({ kind, target }: RowProbe): string | null {
  if (kind === 'connect' && !target.startsWith('unix:'))
    return /^([\w.-]+|\[[\da-f:]+\]):\d+$/i.test(target) ? null : 'it is no host that can be asked for';
  if (kind !== 'command')
    return obstacleAt(pathOf(kind === 'connect' ? target.slice('unix:'.length) : target));
  let programs: string[];
  try {
    programs = programsOf(target);
  } catch {
    return 'the sandbox itself needs that program, so no stand-in can take its place';
  }
  if (programs.every((program) => SHELL_BUILT_INS.test(program))) return 'it starts no program';
  const named = programs.filter((program) => !containsPath(DRIVER_FOLDER, program));
  return named.map(obstacleAt).find(Boolean) ?? null;
}

/** With no namespaces round it, a probe must not reach anything real. Every host's canary is then on loopback. */
export function obstacleOnHost({ kind, target }: RowProbe, opensLoopback: boolean): string | null {
  if (kind === 'command')
    return /^\w[\w-]*$/.test(target) ? null : 'a whole command line could act on this machine itself';
  if (kind !== 'connect') return null;
  // Only a name that ends in a word is sure to be handed to the stand-in proxy, and not connected to.
  if (!/\.[a-z][a-z\d-]*:\d+$/i.test(target) || /^unix:|\.localhost:/i.test(target))
    return 'a socket or an address would be a real one on this machine';
  return opensLoopback
    ? 'allowLocalBinding opens loopback, so no canary on this machine can stand for another host'
    : null;
}

function obstacleAt(path: string): string | null {
  if (path.includes('\0') || path.split('/').some((name) => name.length > 200))
    return 'no file can have that name';
  const taken = [...NOT_OURS, DRIVER_FOLDER].find((top) => containsPath(top, path));
  return taken ? `no canary can be put in ${taken}, which the scratch machine borrows from the host` : null;
}
