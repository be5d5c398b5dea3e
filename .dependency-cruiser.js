// Which part of the source may import what. `npm run check:imports` applies it, and
// docs/internals/architecture.md gives the reasons.

/** The top folders of each app, lowest first. A folder may import only those before it. */
const FOLDERS = {
  server: `platform audit keys approvals identity archive policies devices exceptions leases
    activity operations insights`,
  agent: `host state targets enforce scan proof report exceptions threads activity launch round
    commands daemon`,
  cli: `session selection policy-files findings changes extensions activity prove rollouts policy inventory report
    audit evidence keys backup devices exceptions approvals enrollment mdm people settings alerts`,
  console: `api parts session settings audit findings extensions rollouts policies editor approvals activity devices
    first-run overview shell`,
};

/** The libs that each lib may import. The console runs in a browser, and learns the rest from the server. */
const LIBS = {
  'libs/model': '',
  'libs/encoding': '',
  'libs/settings': 'model',
  'libs/targets': 'model settings',
  'libs/policy': 'model encoding settings targets',
  'libs/runtime': 'model settings targets policy',
  'libs/proof': 'model settings targets policy runtime trust',
  'libs/trust': 'model settings',
  'libs/protocol': 'model settings trust',
  'libs/reporting': 'model settings trust protocol terminal',
  'libs/threads': 'model',
  'libs/terminal': 'model',
  'libs/disk': 'model encoding',
  'libs/editing': 'model',
  'apps/console': 'model settings protocol editing',
};

/** These use no disk, network or clock, so every program gets the same answer from the same data. */
export const PURE = '^libs/(model|encoding|settings|targets|policy|trust)/';

const words = (list) => list.split(/\s+/).filter(Boolean);
const anyOf = (names) => `(${names.join('|')})`;
const rule = (name, comment, from, to, more) => ({ name, comment, severity: 'error', from, to, ...more });

const folderRules = Object.entries(FOLDERS).flatMap(([app, list]) => {
  const [source, folders] = [`^apps/${app}/src/`, words(list)];
  return [
    ...folders.map((folder, index) =>
      rule(
        'folders-one-way',
        `In apps/${app}, ${folder} may import only the folders before it in .dependency-cruiser.js.`,
        { path: `${source}${folder}/` },
        { path: `${source}[^/]+/`, pathNot: `${source}${anyOf(folders.slice(0, index + 1))}/` },
      ),
    ),
    rule(
      'folder-has-a-place',
      'Give a new folder its place in the order in .dependency-cruiser.js.',
      { path: `${source}[^/]+/`, pathNot: `${source}${anyOf(folders)}/` },
      {},
    ),
  ];
});

const libRules = [
  ...Object.entries(LIBS).map(([part, list]) =>
    rule(
      'libs-one-way',
      `${part} may import ${words(list).join(', ') || 'no lib'}.`,
      { path: `^${part}/` },
      { path: '^libs/', pathNot: `^${anyOf([part, ...words(list).map((lib) => `libs/${lib}`)])}/` },
    ),
  ),
  rule(
    'lib-has-a-place',
    'Say in .dependency-cruiser.js what a new lib may import.',
    { path: '^libs/', pathNot: `^${anyOf(Object.keys(LIBS))}/` },
    {},
  ),
];

export default {
  forbidden: [
    ...folderRules,
    ...libRules,
    rule('no-file-circle', 'Files import one way, for types too.', {}, { circular: true }),
    rule('no-folder-circle', 'Subfolders import one way too.', {}, { circular: true }, { scope: 'folder' }),
    rule(
      'by-name-only',
      'Another lib is imported by its @lockstep name, and an app is never imported.',
      { path: '^((?:apps|libs)/[^/]+)/' },
      { path: '^(apps|libs)/', pathNot: '^$1/', dependencyTypesNot: ['aliased-tsconfig-paths'] },
    ),
    rule(
      'server-entry-only',
      "One of the server's folders is imported only through its index.ts.",
      { path: '^apps/server/src/([^/]+)' },
      {
        path: '^apps/server/src/[^/]+/',
        pathNot: ['^apps/server/src/$1/', '^apps/server/src/[^/]+/index\\.ts$'],
      },
    ),
    rule(
      'server-packages',
      'Only the server loads Nest, TypeORM or a database driver.',
      { pathNot: '^apps/server/' },
      { path: '(^|node_modules/)(@nestjs|@electric-sql|typeorm|pg|fastify|pino)(/|$)' },
    ),
    rule(
      'srt-behind-adapter',
      'Only libs/runtime/src/srt loads srt. The renderer of its configuration may use its types.',
      { pathNot: '^libs/(runtime|targets)/src/srt/' },
      { path: '@anthropic-ai/sandbox-runtime' },
    ),
    rule(
      'srt-types-only',
      'The renderer of srt may import only its types.',
      { path: '^libs/targets/' },
      { path: '@anthropic-ai/sandbox-runtime', dependencyTypesNot: ['type-only'] },
    ),
    rule(
      'pure-libs',
      'This lib uses no disk, network or process.',
      { path: PURE },
      { dependencyTypes: ['core'], pathNot: '^(node:)?(buffer|path|path/posix|url|util|crypto|net)$' },
    ),
    rule(
      'resolvable',
      'The rules cannot judge an import that they cannot find.',
      {},
      { couldNotResolve: true, path: '^(\\.|@lockstep/)' },
    ),
  ],
  options: {
    exclude: '^(apps|libs)/.*\\.(test|fixture)\\.tsx?$',
    doNotFollow: 'node_modules',
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    skipAnalysisNotInRules: true,
  },
};
