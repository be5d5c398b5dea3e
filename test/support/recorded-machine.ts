// The machine of a recorded or generated case, made again in a folder and read with the agent's own readers.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { LAYOUT } from '@lockstep/proof';
import { explainer, type Explanation, type UserSnapshot } from '@lockstep/targets';
import { diskViewOf } from '../../apps/agent/src/host/disk-view.js';
import { DiskFiles } from '../../apps/agent/src/host/files.js';
import { Root } from '../../apps/agent/src/host/root.js';
import { scanProject } from '../../apps/agent/src/targets/claude-code/settings-files.js';
import { mountTable } from '../../libs/targets/src/aliases/disk.fixture.js';
import { addressOf, sourcesOf } from '../../libs/targets/src/claude-code/explain/observations.fixture.js';

/** The kernel's table for folders that are mounted again, by the path of that mount. */
export function writeMountTable(folder: string, secondMounts: Record<string, string> = {}): void {
  const file = `${folder}/proc/self/mountinfo`;
  mkdirSync(dirname(file), { recursive: true });
  const binds = Object.entries(secondMounts).map(([at, shown]) => `8:1 ${shown} ${at}`);
  writeFileSync(file, mountTable('8:1 / /', ...binds));
}

/** What a scan makes of the account, apart from its user file, with one session in `startIn`. */
export function sessionOn(folder: string, startIn: string = LAYOUT.project): Omit<UserSnapshot, 'sources'> {
  const root = Root.open(folder);
  const files = new DiskFiles(root);
  const realPath = (path: string) => files.find(path).path;
  const { user: name, home } = LAYOUT;
  const projects = [scanProject(files, realPath(startIn), true, home)];
  return { name, home, projects, gaps: [], realPath, view: diskViewOf(root, files, home) };
}

/** The session's project and local files come from its disk, and the others from `files`. */
export function explainOn(
  { home, realPath, view, projects: [project] }: Omit<UserSnapshot, 'sources'>,
  files: object,
  probes: readonly any[],
): Explanation[] {
  const { folder, sources, sharedGit } = project!;
  const others = sourcesOf(files).filter(({ scope }) => scope !== 'project' && scope !== 'local');
  const explain = explainer({
    runtime: 'claude-code',
    platform: 'linux',
    home,
    project: folder,
    sources: [...others, ...sources],
    realPath,
    view,
    sharedGit,
  });
  return probes.map(({ kind, target, ...more }) => {
    const seen = view!.disk.look(target).kind;
    const found = seen === 'file' || seen === 'folder' ? seen : 'nothing';
    return explain({ kind, target, addresses: [addressOf(target)], found, ...more });
  });
}
