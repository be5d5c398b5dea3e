import { posix } from 'node:path';
import { LAYOUT, type Probe } from '@lockstep/proof';
import type { Json, Scope } from '@lockstep/model';
import type { Dice } from './dice.js';
import { append, type Draft } from './draft.js';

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
const BASES: Record<Scope, string> = {
  managed: project,
  project,
  local: project,
  user: `${home}/.claude`,
  flag: posix.dirname(LAYOUT.flagFile),
};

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

/** Adds path rules along one chain of nested folders, and returns probes in and beside them. */
export function addPaths(draft: Draft, count: number): Probe[] {
  const { dice } = draft;
  const root = dice.pick(ROOTS);
  const folders = ['', '/a', '/a/b', '/a/b/c', '/ab'].map((rest) => root + rest);
  const aims = Array.from({ length: count }, (_, index) => {
    const forms = index === 0 ? READ_DENIES : dice.pick([READ_DENIES, WRITE_DENIES, GRANTS, GRANTS, GRANTS]);
    const [form, file] = [dice.pick(forms), draft.file(forms === GRANTS ? 35 : 65)];
    const folder = dice.pick(index === 0 ? folders.slice(0, 2) : folders);
    const aim = `${folder}/${dice.pick(FILES)}`;
    const named = dice.chance(8) ? posix.dirname(root) : shape(dice, folder, aim);
    append(file, form.key, form.entry(spell(dice, named, file.scope, form), dice));
    return aim;
  });
  const beside = dice.some(folders, 2).map((folder) => `${folder}/${dice.pick(FILES)}`);
  return [...aims, ...beside].flatMap((target): Probe[] => {
    const written = dice.chance(50) ? target : `${posix.dirname(target)}/new`;
    return [
      { kind: 'read', target },
      ...(dice.chance(60) ? [{ kind: 'write' as const, target: written }] : []),
    ];
  });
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
function spell(dice: Dice, path: string, scope: Scope, form: Form): string {
  const base = dice.chance(15) ? dice.pick(Object.values(BASES)) : BASES[scope];
  const from = (folder: string): string => posix.relative(folder, path) + (path.endsWith('/') ? '/' : '');
  const relative = from(base) || '.';
  const spellings = form.rule ? [`/${path}`, `/${path}`, `/${path}`, path] : [path, path, path, `/${path}`];
  if (path.startsWith(home)) spellings.push(`~/${from(home)}`, `~/${from(home)}`);
  if (!relative.startsWith('../..')) spellings.push(relative, `./${relative}`);
  if (!relative.startsWith('../..') && form.rule) spellings.push(`/${relative}`);
  return dice.pick(spellings);
}
