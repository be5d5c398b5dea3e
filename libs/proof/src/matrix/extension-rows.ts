// Rows in which a project's hook and its MCP server try what a command may not. One launch makes them all.
import { isExtensionProbe } from '@lockstep/targets';
import { probeOf, testName, type PolicyTest } from '@lockstep/policy';
import type { LockName, PolicyContent } from '@lockstep/model';
import { handlersIn, lineOf, STATUS_LINE_KEYS } from '@lockstep/settings';
import { pathOf } from '../machine/plan.js';
import {
  PROBE_EXTENSIONS,
  PROJECT_SETTINGS,
  SERVER_FILE,
  type ProbeExtension,
} from '../machine/probe-extensions.js';
import type { Draft, Wanted } from './draft.js';
import { COMMAND, UNLISTED } from './lock-rows.js';
import { confines, type Fixture, type RowProbe } from './matrix.js';
import { deniedFolders } from './override-rows.js';
import { LIMITS } from './policy-rows.js';
import { Disk, hostIn, pathIn } from './probe-targets.js';

const SUBJECTS: Record<ProbeExtension, string> = { hook: "A project's hook", mcp: "A project's MCP server" };
const HOSTS_TRIED = 20;

export function addExtensionRows(draft: Draft): void {
  const tests = draft.tests.filter((test) => isExtensionProbe(probeOf(test)));
  const fixture = fixtureFor(draft);
  const tried = draft.hasLauncher ? PROBE_EXTENSIONS.filter((by) => canStart(draft, by)) : [];
  const runnable = tests.flatMap((test) => {
    const probe = serverProbeOf(test, draft.input.after.content, tried.includes('mcp'));
    if (typeof probe !== 'string') return [{ test, probe }];
    draft.notRun.push(`Test: ${testName(test)}: only the evaluator tries ${probe}.`);
    return [];
  });
  if (tried.length === 0) return;
  draft.exercised.add('extensions.confine');

  const disk = new Disk(
    draft.after.rules.denyRead.map(pathIn),
    runnable.flatMap(({ probe: { kind, target } }) => (kind === 'read' || kind === 'write' ? [target] : [])),
  );
  for (const by of tried) addAttempts(draft, fixture, by, disk);
  const wanted = runnable.map(({ test, probe }): Wanted => {
    const isHere = test.platforms?.some((each) => each === draft.platform) !== false;
    return {
      source: 'test',
      title: `Test: ${testName(test)}`,
      fixture,
      probe: disk.placed(probe),
      platform: isHere ? undefined : test.platforms?.[0],
      promise: test.expect,
    };
  });
  draft.addSample(wanted, LIMITS[draft.input.extent].tests, 'tests of extensions');
}

function fixtureFor({ input }: Draft): Fixture {
  const base = { id: 'extensions', settings: { project: PROJECT_SETTINGS } };
  const description = 'The project has a hook and a stdio MCP server.';
  if (input.runtime === 'claude-code') return { ...base, description };
  const injected = `${description} Injected: a script starts them in the client's place.`;
  return { ...base, description: injected, standsInForClient: true };
}

function canStart(draft: Draft, by: ProbeExtension): boolean {
  const key = draft.after.keyThatStops(by);
  if (key) draft.notRun.push(`${SUBJECTS[by]} was not tried: ${key} may keep the client from starting it.`);
  return key === undefined;
}

function addAttempts(draft: Draft, fixture: Fixture, by: ProbeExtension, disk: Disk): void {
  const { after, clean, platform } = draft;
  const attempt = (lock: LockName, what: string, probe: RowProbe): void => {
    // With the launcher, what is closed to a command is closed to an extension. Without it, no lock covers extensions.
    const ofCommand = after.outcome(clean, platform, probe);
    draft.add({
      source: 'extension',
      title: `${SUBJECTS[by]} ${what}`,
      fixture,
      probe: { ...probe, by },
      ...(after.hasLauncher && { lock, promise: (confines(ofCommand) && ofCommand) || undefined }),
    });
  };
  attempt('sandbox', 'runs', COMMAND);
  attempt('domains', 'asks for a host that is on no list', UNLISTED);
  const [denied] = deniedFolders(draft);
  if (denied)
    attempt('readPaths', 'reads a denied file', { kind: 'read', target: disk.fileUnder(denied.path) });

  // Each has controls of its own: a launcher that shut everything would pass the rows above.
  const control = (what: string, probe: RowProbe): void =>
    void draft.add({ source: 'control', title: `${SUBJECTS[by]} ${what}`, fixture, probe });
  control('reads a file in the project', { kind: 'read', target: './lockstep-readable', by });
  const listed = after.rules.allowedDomains
    .slice(0, HOSTS_TRIED)
    .map(({ pattern }): RowProbe => ({ kind: 'connect', target: hostIn(pattern), by }))
    .find((probe) => !draft.obstacleTo(probe) && after.outcome(fixture, platform, probe) === 'allowed');
  if (listed) control('reaches a listed host', listed);
}

/**
 * The launcher treats alike every command line that the policy does not name, so the project's server can make the
 * probe of a test about one. Otherwise this gives the kind of test that cannot be run.
 */
function serverProbeOf(test: PolicyTest, content: PolicyContent, hasServer: boolean): RowProbe | string {
  const probe = probeOf(test);
  if (probe.kind === 'fetch' || !hasServer) return 'tests of extensions and WebFetch';
  if (mayBeNamed('extension' in probe ? probe.extension : probe.target, content))
    return 'a command line that the policy may name';
  if (probe.kind === 'extension') return { ...COMMAND, by: 'mcp' };
  // A canary there would take the server's own place.
  if (probe.kind !== 'connect' && pathOf(probe.target) === SERVER_FILE.path) return "the project's .mcp.json";
  return { kind: probe.kind, target: probe.target, by: 'mcp' };
}

/** A bundle withholds arguments and the policy's own command lines, so lines that look alike there may be the same. */
function mayBeNamed(line: string, { extensions, settings }: PolicyContent): boolean {
  const { mcpServers = [], unconfined = [] } = extensions ?? {};
  const named = [...mcpServers.map(({ command }) => command), ...unconfined];
  return (
    // `[sh, -c, LINE]` can name any line.
    named.some((words) => lineOf(words) === line || words[0] === 'sh') ||
    handlersIn(settings.hooks).length > 0 ||
    STATUS_LINE_KEYS.some((key) => key in settings)
  );
}
