// Every rule that Codex takes otherwise than it was written, and which way it then errs.
import { note, PLATFORMS, quoted, warning, type JsonObject, type Remark } from '@lockstep/model';
import { entriesIn, isOn, itemsAt, ruleEntriesIn, SANDBOX } from '@lockstep/settings';
import { codexRules, type CodexMisfit } from './requirements.js';

const UNENFORCED = "Codex can read it, and devices report Codex's readPaths lock as broken.";
const ANCHOR = 'Start it at ~ or at a named folder, as in ~/work/app/.env.';

const MISFITS: Record<CodexMisfit['kind'], [code: string, effect: string, fix: string]> = {
  'allowed-port': [
    'codex-port',
    'names a port, which Codex ignores. It is left out, so it allows Codex nothing.',
    'To allow every port, write the host alone.',
  ],
  'allowed-all': [
    'codex-every-host',
    'would keep Codex from starting. It is left out, so it allows Codex nothing.',
    'Name the hosts, or their domains as in *.example.com.',
  ],
  'allowed-requests': [
    'codex-request-rule',
    'is in a list of request rules, which Codex lacks. It is left out, so it allows Codex nothing.',
    'To allow the whole host, list it under allowedDomains.',
  ],
  'denied-in-part': [
    'codex-whole-host',
    'is limited by port, request or prompt. Codex can only deny a host whole, and does.',
    'If Codex needs the host, remove this entry.',
  ],
  'carve-out': [
    'codex-carve-out',
    'lies in a denied path, which Codex cannot reopen. It stays denied there.',
    'Deny the paths beside it instead of the folder above it.',
  ],
  glob: [
    'codex-glob',
    'is a pattern, which Codex searches for before each command. On Linux, a match inside another denied folder keeps it from starting.',
    'Name the files or their folder, if you can.',
  ],
  'project-path': [
    'codex-unenforced-path',
    `is relative to the project, which Codex's requirements cannot name. ${UNENFORCED}`,
    ANCHOR,
  ],
  'root-glob': [
    'codex-unenforced-path',
    `starts at the top of the disk and would stop every Codex command, so it is left out. ${UNENFORCED}`,
    ANCHOR,
  ],
  'odd-path': ['codex-unenforced-path', `is no path that Codex can take. ${UNENFORCED}`, ANCHOR],
};

export function* checkCodex(settings: JsonObject): Generator<Remark> {
  if (!isOn(settings, SANDBOX)) return;
  for (const { kind, key, index, text } of codexRules(settings).misfits) {
    const [code, effect, fix] = MISFITS[kind];
    yield warning(code, [...key.split('.'), index], `${quoted(text.replace('\0', ''))} ${effect}`, fix);
  }
  for (const { at, text } of entriesIn(settings, 'sandbox.excludedCommands')) {
    const message = `Codex cannot exclude a command, so ${quoted(text)} runs in its sandbox.`;
    yield warning('codex-exclusion', at, message, 'Run it outside Codex, or allow the hosts that it needs.');
  }
  yield* checkLimitsLeftOut(settings);
  yield* checkGrantsLeftOut(settings);
}

/** No lock covers these, and Codex's requirements have no key for them. */
function* checkLimitsLeftOut(settings: JsonObject): Generator<Remark> {
  const writes = [
    ...entriesIn(settings, 'sandbox.filesystem.denyWrite'),
    ...entriesIn(settings, 'sandbox.filesystem.deny', 'sandbox.filesystem.ask').filter(
      ({ item }) => typeof item === 'object' && item !== null && 'access' in item,
    ),
    ...ruleEntriesIn(settings, 'permissions.deny', 'write'),
  ];
  for (const { at, text } of writes) {
    const message = `Codex cannot be told to keep ${quoted(text)} read-only, so a user can let it write there.`;
    yield warning(
      'codex-unenforced',
      at,
      message,
      'To close it to Codex altogether, list it under denyRead.',
    );
  }
  const [variables, reads] = [
    'sandbox.credentials.envVars',
    'permissions.blockReadsOutsideWorkingDirectories',
  ];
  if (itemsAt(settings, variables).length > 0) {
    const message = "Codex's requirements cannot withhold a variable from its commands.";
    const fix = 'Keep the secret out of the environment that Codex starts in.';
    yield warning('codex-unenforced', variables.split('.'), message, fix);
  }
  if (isOn(settings, reads)) {
    const message = 'Codex can read whatever is not denied by name.';
    yield warning('codex-unenforced', reads.split('.'), message, 'List what matters under denyRead.');
  }
}

function* checkGrantsLeftOut(settings: JsonObject): Generator<Remark> {
  const listed = entriesIn(settings, 'sandbox.enabledPlatforms').map(({ text }) => text);
  const exempt = PLATFORMS.filter(
    (each) => each !== 'windows' && listed.length > 0 && !listed.includes(each),
  );
  if (exempt.length > 0) {
    const message = `Codex has no such switch, so its requirements are installed on ${exempt.join(' and ')} too.`;
    const fix = 'To spare those devices, give them a policy that does not target codex.';
    yield note('codex-every-platform', ['sandbox', 'enabledPlatforms'], message, fix);
  }
  const sockets = 'Run what needs the socket outside Codex.';
  const folders = 'Users can add writable folders in their own config.toml.';
  for (const [key, fix] of [
    ['sandbox.filesystem.allowWrite', folders],
    ['sandbox.filesystem.allow', folders],
    ['sandbox.network.allowUnixSockets', sockets],
    ['sandbox.network.allowAllUnixSockets', sockets],
    ['sandbox.network.allowLocalPorts', 'Run what needs the port outside Codex.'],
  ] as const) {
    if (isOn(settings, key) || itemsAt(settings, key).length > 0)
      yield note('codex-not-granted', key.split('.'), `${key} grants Codex nothing.`, fix);
  }
}
