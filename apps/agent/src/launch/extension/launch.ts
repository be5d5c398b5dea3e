// What the launcher does with a command line outside the client's sandbox. When in doubt it confines; when it
// cannot confine, it refuses.
import { valueAt, type JsonObject } from '@lockstep/model';
import { realLocation, rulesFor, SHELL } from '@lockstep/runtime';
import {
  claudeCodeSettings,
  extraHostsOf,
  isNamedUnconfined,
  isPolicysOwn,
  wordsOf,
} from '@lockstep/settings';
import { exclusionOf } from '@lockstep/targets';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { pathExplainer } from '../run/path-explainer.js';
import {
  openRoot,
  planJob,
  verifiedPolicy,
  type AsIsPlan,
  type ExtensionJob,
  type JobPlan,
  type Launch,
} from '../run/plan.js';
import { trustedVariables, type Variables } from './environment.js';
import { presenceFile, reserveSessionsFile, withOwnCaches } from './home-files.js';
import { logPlaces } from './logs.js';
import { isolateServer, ownEntryVariables } from './named-server.js';
import { libraryPathOf, openSession, type LauncherCall, type Session } from './session.js';
import { parseShellCommand } from './shell-command.js';

export async function planExtension(
  launch: Launch & LauncherCall & { line: string },
): Promise<JobPlan | AsIsPlan> {
  const [root, { line }] = [openRoot(launch), launch];
  const held = await verifiedPolicy(root);
  const content = contentInForce(root, held.trust, held.trust.grant);
  const policy = claudeCodeSettings(content);
  const session = openSession(root, policy, launch);
  const { given, own, client, caller, folder } = session;
  // The client sets this for every hook and server, and a project cannot take it away.
  const ofShell = 'CLAUDE_PROJECT_DIR' in given ? null : parseShellCommand(line, client.env.SHELL);
  const isHook = given.CLAUDE_PID === String(client.pid) && !ofShell;
  // A server's words need no shell, which would drop variables whose names it does not take.
  const command = (!isHook && 'CLAUDE_PROJECT_DIR' in given && wordsOf(line)) || [SHELL, '-c', line];
  const asIs = (words: readonly string[], env: Variables): AsIsPlan => ({ asIs: words, env, folder });

  // A client that started under an earlier revision still calls the launcher.
  if (!content.extensions?.confine) return asIs(ofShell ? [ofShell.shell, '-c', line] : command, given);
  const writable = sharedFolders(policy, session);
  const trusted = (): ReturnType<typeof trustedVariables> =>
    trustedVariables({
      ...session,
      own: { ...own, ...(!isHook && ownEntryVariables(session, line)) },
      writable,
    });
  if (ofShell && mayLeave(policy, ofShell.command))
    return asIs([ofShell.shell, '-c', ofShell.withoutPreamble], trusted().env);
  if (isPolicysOwn(policy, line) || isNamedUnconfined(content.extensions, line))
    return asIs(command, trusted().env);

  reserveSessionsFile(caller, writable);
  const libraries = given.LD_LIBRARY_PATH || libraryPathOf(session, policy);
  const explain = pathExplainer(content, session, 'srt');
  const isDenied = (path: string): boolean => explain('read', path).outcome !== 'allowed';
  const logs = isHook ? logPlaces(line, session, writable, isDenied) : [];
  const job: ExtensionJob = {
    caller,
    command: ofShell ? [ofShell.shell, '-c', ofShell.withPreamble] : command,
    env: { ...given, ...(libraries && { LD_LIBRARY_PATH: libraries }) },
    extension: {
      client: client.pid,
      folder,
      writable: [...session.writable, ...logs],
      presence: presenceFile(caller),
      programPath: own.PATH ?? given.PATH,
    },
    from: { line, own, kind: ofShell ? 'shell-command' : isHook ? 'hook' : 'server', hasExtraHosts: false },
    // With no sandbox to be had, the policy decides for a shell command, as it does for the client.
    unsandboxed: ofShell ? [ofShell.shell, '-c', ofShell.withoutPreamble] : null,
  };
  const notices: string[] = [];
  if (extraHostsOf(content.extensions, line).length > 0) {
    const isolated = isolateServer(job, session, writable, trusted(), (message) => notices.push(message));
    if (typeof isolated !== 'string') return planJob(launch, held, content, isolated, notices);
    notices.push(isolated);
  }
  return planJob(launch, held, content, withOwnCaches(job, writable), notices);
}

/** Whether the policy itself lets this shell command run outside. */
function mayLeave(policy: JsonObject, command: string): boolean {
  if (valueAt(policy, ['sandbox', 'allowUnsandboxedCommands']) !== false) return true;
  const patterns = [valueAt(policy, ['sandbox', 'excludedCommands']) ?? []].flat();
  const origins = patterns.map((value) => ({ scope: 'managed', file: '', key: '', value }) as const);
  // The client has already chosen to run it outside, so a command that may or may not match an exclusion counts as one.
  return exclusionOf(command, origins) !== undefined;
}

/** What any sandboxed command of this session can write. The project comes first. */
export function sharedFolders(policy: JsonObject, { caller }: Session): string[] {
  const grants = rulesFor(policy, caller).allowWrite.filter(({ glob }) => !glob);
  return [caller.project, ...grants.map(({ path }) => realLocation(path))];
}
