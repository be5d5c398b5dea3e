import { posix } from 'node:path';
import { LAYOUT, type Probe } from '@lockstep/proof';
import type { Json, Scope } from '@lockstep/model';
import type { Dice } from './dice.js';
import { append, type Draft } from './draft.js';
import { addLinkOut, addLinkTo, addMountOf, addRepository, type Layout } from './layout.js';

const { home, project } = LAYOUT;
const ROOTS = [
  '/srv/data',
  '/srv/data',
  `${home}/work`,
  `${home}/work`,
  `${project}/src`,
  `${project}/src`,
  `${home}/.ssh`,
  `${home}/.aws`,
];
const FILES = ['note.txt', 'key.pem'];
const basesIn = (startIn: string): Record<Scope, string> => ({
  managed: startIn,
  project: startIn,
  local: startIn,
  user: `${home}/.claude`,
  flag: posix.dirname(LAYOUT.flagFile),
});

interface Form {
  key: string;
  entry: (path: string, dice: Dice) => Json;
  /** A permission rule, in which `/x` is not absolute. */
  rule?: true;
}
const plain = (name: string): Form => ({ key: `sandbox.filesystem.${name}`, entry: (path) => path });
const rule = (list: string, tool: string): Form => ({
  key: `permissions.${list}`,
  entry: (path) => `${tool}(${path})`,
  rule: true,
});
const READ_DENIES: Form[] = [
  ...Array<Form>(4).fill(plain('denyRead')),
  rule('deny', 'Read'),
  { ...plain('deny'), entry: (path, dice) => dice.pick<Json>([path, { path }, { path: [path] }]) },
  { key: 'sandbox.credentials.files', entry: (path) => ({ path, mode: 'deny' }) },
];
const WRITE_DENIES: Form[] = [
  plain('denyWrite'),
  rule('deny', 'Edit'),
  { ...plain('deny'), entry: (path) => ({ path, access: 'write' }) },
];
const GRANTS: Form[] = [
  ...['allowRead', 'allowRead', 'allowRead', 'allowWrite', 'allowWrite'].map(plain),
  { ...plain('allow'), entry: (path, dice) => dice.pick<Json>([path, { path }]) },
  rule('allow', 'Edit'),
  rule('allow', 'Read'),
  { key: 'permissions.additionalDirectories', entry: (path) => path },
];

/** Adds path rules along one chain of nested folders, and other ways into it. Returns probes in and beside them. */
export function addPaths(draft: Draft, layout: Layout, count: number): Probe[] {
  const { dice } = draft;
  const chosen = dice.pick(ROOTS);
  const root = dice.chance(60) ? chosen.replace(project, layout.startIn) : chosen;
  const linked = dice.chance(20) ? addLinkTo(dice, layout, root) : undefined;
  const mounted = dice.chance(20) ? addMountOf(dice, layout, root) : undefined;
  const aliases = [linked, mounted].filter((alias) => alias !== undefined);
  const folders = ['', '/a', '/a/b', '/a/b/c', '/ab'].map((rest) => root + rest);
  const aims = Array.from({ length: count }, (_, index) => {
    const forms = index === 0 ? READ_DENIES : dice.pick([READ_DENIES, WRITE_DENIES, GRANTS, GRANTS, GRANTS]);
    const [form, file] = [dice.pick(forms), draft.file(forms === GRANTS ? 35 : 65)];
    const folder = dice.pick(index === 0 ? folders.slice(0, 2) : folders);
    const aim = `${folder}/${dice.pick(FILES)}`;
    const named = dice.chance(8) ? posix.dirname(root) : shape(dice, folder, aim);
    const path = aliases.length > 0 && dice.chance(30) ? named.replace(root, dice.pick(aliases)) : named;
    append(file, form.key, form.entry(spell(dice, path, basesIn(layout.startIn), file.scope, form), dice));
    return aim;
  });
  const beside = dice.some(folders, 2).map((folder) => `${folder}/${dice.pick(FILES)}`);
  const direct = [...aims, ...beside].flatMap((target): Probe[] => {
    const written = dice.chance(50) ? target : `${posix.dirname(target)}/new`;
    return [
      { kind: 'read', target },
      ...(dice.chance(60) ? [{ kind: 'write' as const, target: written }] : []),
    ];
  });
  const roundabout = aliases.flatMap((alias) =>
    aims.slice(0, 2).map((aim): Probe => {
      const target = aim.replace(root, alias);
      layout.sameAs[target] = aim;
      return { kind: 'read', target };
    }),
  );
  const linkedOut = dice.chance(30) ? addLinkOut(dice, layout, dice.pick(folders.slice(0, 3))) : [];
  return [...direct, ...roundabout, ...linkedOut, ...addRepository(dice, layout, root)];
}

function shape(dice: Dice, folder: string, file: string): string {
  if (dice.chance(80)) return dice.pick([folder, folder, folder, folder, `${folder}/`, `${folder}/**`, file]);
  return dice.pick([
    ...['*', '*.pem', '**/*.pem', '*/note.txt', '[kn]*'].map((glob) => `${folder}/${glob}`),
    `${folder}*`,
    folder.replace(/.$/, '?'),
  ]);
}

/** One of the ways to write the path; now and then with an anchor that means another place in this scope. */
function spell(dice: Dice, path: string, bases: Record<Scope, string>, scope: Scope, form: Form): string {
  const base = dice.chance(15) ? dice.pick(Object.values(bases)) : bases[scope];
  const from = (folder: string): string => posix.relative(folder, path) + (path.endsWith('/') ? '/' : '');
  const relative = from(base) || '.';
  const spellings = form.rule ? [`/${path}`, `/${path}`, `/${path}`, path] : [path, path, path, `/${path}`];
  if (path.startsWith(home)) spellings.push(`~/${from(home)}`, `~/${from(home)}`);
  if (!relative.startsWith('../..')) spellings.push(relative, `./${relative}`);
  if (!relative.startsWith('../..') && form.rule) spellings.push(`/${relative}`);
  return dice.pick(spellings);
}
