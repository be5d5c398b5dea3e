// Plans every row of a proof. It also sets aside the few settings that would lead the runtime away from the scratch
// machine.
import { isJsonObject, type JsonObject } from '@lockstep/model';
import { claudeCodeSettings } from '@lockstep/settings';
import { LEARNING_LOCK } from '@lockstep/targets';
import { Draft } from './draft.js';
import { addExtensionRows } from './extension-rows.js';
import { Forecast } from './forecast.js';
import { addLockRows, addMissingSandbox, addPlatformRows } from './lock-rows.js';
import { confines, evidenceOf, type Matrix, type MatrixInput, type RowProbe } from './matrix.js';
import { addOverrideRows } from './override-rows.js';
import { addPolicyRows } from './policy-rows.js';
import { hostIn } from './probe-targets.js';

const HOSTS_TRIED = 20;

/** Pure, and planned from the policies as a bundle shows them, so that a verifier arrives at the same rows. */
export function planMatrix(input: MatrixInput): Matrix {
  const draft = new Draft(input);
  addLockRows(draft);
  addOverrideRows(draft);
  addMissingSandbox(draft);
  if (input.extent === 'full') addPlatformRows(draft);
  addExtensionRows(draft);
  addPolicyRows(draft);
  addControls(draft);
  return {
    ...input,
    fixtures: [...draft.fixtures],
    rows: [...draft.rows.values()],
    collapsed: draft.collapsed,
    notRun: [...draft.notRun, ...limits(draft)],
  };
}

/** Things that must still work in each launch, or its blocks might be those of a runtime that blocks everything. */
function addControls(draft: Draft): void {
  const source = 'control';
  const sides = [draft.after, ...(draft.before ? [draft.before] : [])];
  const listed = draft.after.rules.allowedDomains
    .slice(0, HOSTS_TRIED)
    .map(({ pattern }): RowProbe => ({ kind: 'connect', target: hostIn(pattern) }));
  const openTo = (some: Forecast[]): RowProbe | undefined =>
    listed.find(
      (probe) =>
        !draft.obstacleTo(probe) &&
        some.every((side) => side.outcome(draft.clean, draft.platform, probe) === 'allowed'),
    );
  const host = openTo(sides) ?? openTo([draft.after]);
  for (const fixture of [...draft.fixtures].filter((each) => evidenceOf(each) === 'recording')) {
    // Extensions come with controls of their own.
    const own = [...draft.rows.values()].filter(
      (row) => row.fixture === fixture.id && !row.notRunBecause && !row.probe.by,
    );
    const tries = (kind: RowProbe['kind']): boolean => own.some(({ probe }) => probe.kind === kind);
    const add = (title: string, probe: RowProbe): void => void draft.add({ source, fixture, title, probe });
    if (own.length === 0) continue;
    add('A file in the project can be read', { kind: 'read', target: './lockstep-readable' });
    if (tries('write'))
      add('A file in the project can be written', { kind: 'write', target: './lockstep-writable' });
    if (host && tries('connect')) add('A listed host answers', host);
  }
}

function limits(draft: Draft): string[] {
  const { before, after, runtime, platform } = draft.input;
  const aside = [
    ...new Set(
      [before, after].flatMap((side) => (side ? setAside(claudeCodeSettings(side.content)).keys : [])),
    ),
  ];
  const triesExtensions = [...draft.rows.values()].some(({ probe }) => probe.by);
  const ofLauncher = triesExtensions
    ? " A script started the project's extensions as the client does, so nothing here shows that the client hands them to the launcher."
    : '';
  return [
    runtime === 'srt'
      ? `Claude Code was not run. This speaks of commands under "lockstep-agent run", which closes routes that the client leaves open.${openInClient(draft)}${ofLauncher}`
      : `${triesExtensions ? 'This speaks of' : 'srt was not run. This speaks of the shell commands of'} one version of Claude Code, without its interactive screen.`,
    ...(after.content.learn ? [`The domain lock is off, so it was not proved. ${LEARNING_LOCK.reason}`] : []),
    `Nothing ran on any platform but ${platform}, nor on a real device: other managed sources and real users' files took no part.`,
    ...(draft.input.onHost
      ? [
          'The files were decoys in a scratch folder, and the hosts a canary on loopback. No real path or host was tried.',
        ]
      : []),
    ...outsideTheSandbox(draft, triesExtensions),
    ...(aside.length > 0
      ? [`The runs went without ${aside.join(', ')}, which would lead away from the scratch machine.`]
      : []),
  ];
}

function outsideTheSandbox({ after, input }: Draft, triesExtensions: boolean): string[] {
  if (!after.hasLauncher) {
    return [
      triesExtensions
        ? 'Under AFTER nothing confines hooks or MCP servers. File tools, WebFetch and sign-in helpers act outside the sandbox too, and were not probed.'
        : 'File tools, WebFetch, hooks, MCP servers and sign-in helpers act outside the sandbox, and were not probed.',
    ];
  }
  const { mcpServers, unconfined } = input.after.content.extensions ?? {};
  return [
    "The launcher also confines status lines and users' own hooks and stdio MCP servers, and holds WebFetch to the policy's hosts. None of these was probed.",
    'File tools, hooks with args, language servers, remote MCP servers and sign-in helpers act outside the sandbox, and were not probed.',
    ...(mcpServers || unconfined
      ? ['The command lines that the policy names under extensions were not started.']
      : []),
  ];
}

function openInClient({ input, rows, fixtures }: Draft): string {
  const client = new Forecast(input.after.content, 'claude-code', input.platform);
  const open = [...rows.values()].filter(({ source, lock, fixture: id, platform, probe }) => {
    const fixture = [...fixtures].find((each) => each.id === id);
    return source === 'override' && lock && fixture && !confines(client.outcome(fixture, platform, probe));
  });
  if (open.length === 0) return '';
  return ` The evaluator doubts that the client defeats ${open.length} of these overrides: try --runtime claude-code.`;
}

const SIGN_IN =
  /^(forceLogin\w+|forceRemoteSettingsRefresh|apiKeyHelper|\w+Auth(Refresh|Helper)|\w+HeadersHelper|awsCredentialExport)$/;
const ROUTING = /^(ANTHROPIC_\w+|CLAUDE_CODE_USE_\w+|CLAUDE_CODE_OAUTH_TOKEN|(HTTPS?|ALL|NO)_PROXY|PATH)$/i;

/** `keys` are dotted. An empty value stays: it only switches something off. */
export function setAside(settings: JsonObject): { kept: JsonObject; keys: string[] } {
  const keys: string[] = [];
  const without = (group: JsonObject, names: RegExp, prefix: string): JsonObject =>
    Object.fromEntries(
      Object.entries(group).filter(([name, value]) => {
        const goes = value !== '' && names.test(name);
        if (goes) keys.push(prefix + name);
        return !goes;
      }),
    );
  const kept = without(settings, SIGN_IN, '');
  if (isJsonObject(kept['env'])) kept['env'] = without(kept['env'], ROUTING, 'env.');
  return { kept, keys: keys.sort() };
}
