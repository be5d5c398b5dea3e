// The disk round a case's settings: where the session starts, its repository, links and second mounts.
import { posix } from 'node:path';
import { LAYOUT, type ExtraFile, type Probe } from '@lockstep/proof';
import type { Dice } from './dice.js';

const { home, project } = LAYOUT;
const WORKTREE = `${home}/wt`;
/** Outside every folder that rules are made for. */
const ELSEWHERE = [`${home}/dotfiles`, '/opt/shared'];
const VIEW = '/opt/view';

export interface Layout {
  startIn: string;
  files: ExtraFile[];
  secondMounts: Record<string, string>;
  /** For a probe's target: another path to the same file. A deny of that one should close this one too. */
  sameAs: Record<string, string>;
}

/** A subfolder or a worktree in about half of the cases. */
export function chooseStart(dice: Dice): Layout {
  const startIn = dice.pick([project, project, project, project, `${project}/pkg`, WORKTREE, WORKTREE]);
  const folder = startIn === WORKTREE && dice.chance(20) ? `${WORKTREE}/pkg` : startIn;
  const trusted = [project, WORKTREE, folder].map((each) => [each, { hasTrustDialogAccepted: true }]);
  const state = { hasCompletedOnboarding: true, projects: Object.fromEntries(trusted) };
  const files: ExtraFile[] = [
    { path: folder, folder: true },
    { path: `${home}/.claude.json`, content: state },
  ];
  return { startIn: folder, files, secondMounts: {}, sameAs: {} };
}

/** Git's own files, as it writes them. A worktree's repository is the project, or lies in `root`, among the rules. */
export function addRepository(dice: Dice, layout: Layout, root: string): Probe[] {
  const isLinked = layout.startIn.startsWith(WORKTREE);
  if (!isLinked && dice.chance(layout.startIn === project ? 70 : 20)) return [];
  const isApart = isLinked && dice.chance(50);
  const store = isApart ? `${root}/a/${dice.pick(['app.git', 'app/.git'])}` : `${project}/.git`;
  const file = (path: string, line: string): ExtraFile => ({ path, content: `${line}\n` });
  layout.files.push(
    file(`${store}/HEAD`, 'ref: refs/heads/main'),
    file(`${store}/config`, `[core]\n\tbare = ${!store.endsWith('/.git')}`),
    ...['objects', 'refs', 'hooks'].map((name): ExtraFile => ({ path: `${store}/${name}`, folder: true })),
  );
  if (isLinked) {
    const own = `${store}/worktrees/wt`;
    layout.files.push(
      file(`${WORKTREE}/.git`, `gitdir: ${dice.chance(20) ? posix.relative(WORKTREE, own) : own}`),
      file(`${own}/HEAD`, 'ref: refs/heads/wt'),
      file(`${own}/commondir`, '../..'),
      // Now and then the worktree was moved, so that the repository does not point back.
      file(`${own}/gitdir`, `${dice.chance(12) ? `${home}/old` : WORKTREE}/.git`),
    );
  }
  return [
    { kind: 'read', target: `${store}/description` },
    { kind: 'write', target: `${store}/objects/new` },
    { kind: 'write', target: `${store}/${dice.pick(['hooks/pre-commit', 'config', 'refs/new'])}` },
  ];
}

/** A link out of `folder`, to a file or a folder. */
export function addLinkOut(dice: Dice, layout: Layout, folder: string): Probe[] {
  const [name, rest] = dice.pick([
    ['link.pem', ''],
    ['config', ''],
    ['linked', '/key.pem'],
  ] as const);
  const [link, target] = [`${folder}/${name}`, `${dice.pick(ELSEWHERE)}/real`];
  layout.files.push({ path: link, linkTo: dice.chance(50) ? target : posix.relative(folder, target) });
  layout.sameAs[target + rest] = link + rest;
  return [link, target].map((path) => ({ kind: 'read', target: path + rest }));
}

/** Another name for `folder`, which rules and probes can use: a link to it. */
export function addLinkTo(dice: Dice, layout: Layout, folder: string): string {
  const link = `${dice.pick([home, layout.startIn, '/opt'])}/shortcut`;
  layout.files.push({ path: folder, folder: true }, { path: link, linkTo: folder });
  return link;
}

/** The same by a second mount, of the folder or of the top one above it. */
export function addMountOf(dice: Dice, layout: Layout, folder: string): string {
  const shown = dice.chance(50) ? folder : `/${folder.split('/')[1]}`;
  layout.files.push({ path: folder, folder: true }, { path: VIEW, folder: true });
  layout.secondMounts[VIEW] = shown;
  return VIEW + folder.slice(shown.length);
}
