// Which part of the source may import what. docs/internals/architecture.md gives the reasons.
import { posix } from 'node:path';

/** Each of these may import those before it. */
const LAYERS = ['model', 'settings', 'targets', 'policy', 'runtime', 'proof'];

const OTHER_LIBS: Record<string, readonly string[]> = {
  trust: ['model', 'settings'],
  protocol: ['model', 'settings', 'trust'],
  reporting: ['model', 'settings', 'trust', 'protocol', 'terminal'],
  threads: [],
  terminal: ['model'],
  disk: [],
};

/** It runs in a browser, and learns the rest from the server. */
const CONSOLE_LIBS = ['model', 'settings', 'protocol'];

/** No disk, network, clock or framework. */
const PURE = ['model', 'settings', 'targets', 'policy', 'trust'];
const PURE_NODE_MODULES = [
  'node:path',
  'node:path/posix',
  'node:url',
  'node:util',
  'node:crypto',
  'node:net',
];
const IMPURE_CODE = /\bDate\.now\(|\bnew Date\(\)|\bprocess\.\w|\bfetch\(/;
const SERVER_ONLY = /^(@nestjs\/|@electric-sql\/|(typeorm|pg|fastify|pino)($|\/))/;

/** Why `file`, a path from the repository's root, breaks the rules. Empty when it keeps them. */
export function breaches(file: string, imports: readonly string[], code: string): string[] {
  const [area = '', part = ''] = file.split('/');
  const pure = area === 'libs' && PURE.includes(part);
  const found = imports.flatMap((target) => {
    const why = objection(file, target, pure);
    return why ? [`${file} imports ${target}: ${why}`] : [];
  });
  const impure = pure && IMPURE_CODE.exec(code);
  return impure ? [...found, `${file} uses ${impure[0]}: ${part} is pure`] : found;
}

function objection(file: string, target: string, pure: boolean): string | null {
  const [area = '', part = ''] = file.split('/');
  if (target.startsWith('.')) {
    const resolved = posix.join(posix.dirname(file), target);
    const inside = resolved.startsWith(`${area}/${part}/`) || resolved === 'package.json';
    return inside ? null : 'another part is imported only by its @lockstep name';
  }
  if (target.startsWith('@lockstep/')) {
    if (area === 'apps' && part !== 'console') return null;
    const allowed =
      area === 'apps'
        ? CONSOLE_LIBS
        : (OTHER_LIBS[part] ?? LAYERS.slice(0, Math.max(LAYERS.indexOf(part), 0)));
    const lib = target.slice('@lockstep/'.length);
    return allowed.includes(lib) ? null : `${part} may import ${allowed.join(', ') || 'no lib'}`;
  }
  if (SERVER_ONLY.test(target) && !file.startsWith('apps/server/')) return 'only the server may';
  return pure && target.startsWith('node:') && !PURE_NODE_MODULES.includes(target) ? `${part} is pure` : null;
}
