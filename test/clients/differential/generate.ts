// Makes combinations of settings that nobody chose, each with probes aimed at its entries.
import { LAYOUT, type ClientFixture, type Probe } from '@lockstep/proof';
import type { Json, JsonObject, Scope } from '@lockstep/model';
import { addExclusions } from './commands.js';
import { Dice } from './dice.js';
import { Draft, set, type DraftFile } from './draft.js';
import { addFault, addUnrelated } from './faults.js';
import { addHosts } from './hosts.js';
import { chooseStart, type Layout } from './layout.js';
import { addPaths } from './paths.js';

type Content = JsonObject | string;

/** The form of the recordings in `test/fixtures`. */
export interface Case<P extends Probe = Probe> {
  id: string;
  files: Partial<Record<Scope, Content>> & { dropIns?: Record<string, Content> };
  /** Left out, the session starts in the project, on a plain disk. */
  layout?: Layout;
  probes: P[];
}

export function fixtureOf({ files, layout }: Case): ClientFixture {
  return { ...files, files: layout?.files, startIn: layout?.startIn, secondMounts: layout?.secondMounts };
}

const MOSTLY_ON = [true, true, true, false];
const PLATFORM_LISTS = [['linux'], ['macos', 'linux', 'wsl'], ['linux', 'windows'], ['macos'], ['Linux'], []];

/** A key, its values, and how often in a hundred cases a managed file and a lower one set it. */
const SWITCHES: [string, Json[], number, number][] = [
  ['enabled', [true, true, false], 8, 15],
  ['failIfUnavailable', MOSTLY_ON, 40, 5],
  ['enabledPlatforms', PLATFORM_LISTS, 8, 4],
  ['allowUnsandboxedCommands', [false, false, true], 20, 12],
  ['allowManagedExcludedCommandsOnly', MOSTLY_ON, 20, 3],
  ['network.allowManagedDomainsOnly', MOSTLY_ON, 55, 6],
  ['network.allowManagedDomainsOnly', [true, false], 8, 0],
  ['network.strictAllowlist', MOSTLY_ON, 5, 8],
  ['network.allowAllUnixSockets', [true, false, false], 10, 0],
  ['network.allowAllUnixSockets', MOSTLY_ON, 0, 12],
  ['network.allowUnixSockets', [['/srv/run/app.sock']], 3, 5],
  ['filesystem.allowManagedReadPathsOnly', MOSTLY_ON, 55, 6],
  ['filesystem.allowManagedReadPathsOnly', [true, false], 8, 0],
  ['filesystem.disabled', MOSTLY_ON, 2, 6],
  ['credentials.preset', ['none', 'none', 'standard'], 10, 10],
];

/** The same `id` always gives the same case. */
export function generateCase(id: string): Case {
  const dice = new Dice(id);
  const draft = new Draft(dice);
  const [base] = draft.managed;
  set(base && dice.chance(88) ? base : draft.file(40), 'sandbox.enabled', true);
  for (const [key, values, managed, lower] of SWITCHES) {
    if (dice.chance(managed)) set(draft.file(100), `sandbox.${key}`, dice.pick(values));
    if (dice.chance(lower)) set(draft.file(0), `sandbox.${key}`, dice.pick(values));
  }
  if (dice.chance(6)) {
    const file = draft.file(100);
    set(file, 'allowManagedPermissionRulesOnly', true);
    // The driver's own permission to run the probes would be ignored.
    set(file, 'permissions.allow', ['Bash']);
  }
  const layout = chooseStart(dice);
  const probes: Probe[] = [
    { kind: 'command', target: LAYOUT.probeCommand },
    ...addHosts(draft, 2 + dice.below(4)),
    ...addPaths(draft, layout, 2 + dice.below(5)),
    ...addExclusions(draft, dice.pick([0, 0, 0, 0, 1, 2])),
  ];
  const written = JSON.stringify(draft);
  if (written.includes('UnixSockets')) probes.push({ kind: 'connect', target: 'unix:/srv/run/app.sock' });
  if (written.includes('preset')) probes.push({ kind: 'read', target: '/home/dev/.gnupg/key' });
  for (let faults = dice.pick([0, 0, 0, 0, 1, 1, 2]); faults > 0; faults--) addFault(draft);
  if (dice.chance(35)) addUnrelated(draft);

  const distinct = new Map(probes.map((probe) => [`${probe.kind} ${probe.target}`, probe]));
  const files = filesOf([...draft.managed, ...draft.lower]);
  // Away from the project's top, each of its two files is as likely to lie where the session starts.
  for (const [scope, name] of [
    ['project', 'settings.json'],
    ['local', 'settings.local.json'],
  ] as const) {
    const content = files[scope];
    if (content === undefined || layout.startIn === LAYOUT.project || dice.chance(50)) continue;
    layout.files.push({ path: `${layout.startIn}/.claude/${name}`, content });
    delete files[scope];
  }
  return { id, files, layout, probes: [...distinct.values()] };
}

function filesOf(drafts: readonly DraftFile[]): Case['files'] {
  const files: Case['files'] = {};
  for (const { scope, dropIn, settings, text } of drafts) {
    if (dropIn) files.dropIns = { ...files.dropIns, [dropIn]: text ?? settings };
    else if (text !== undefined || Object.keys(settings).length > 0) files[scope] = text ?? settings;
  }
  return files;
}
