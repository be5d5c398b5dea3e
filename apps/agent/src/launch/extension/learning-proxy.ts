// The process that a session's broker starts when a command asks for an unlisted host. Its working folder is the project.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { PolicyContent, Scope } from '@lockstep/model';
import { rulesFor, serveLearning, variablesOf } from '@lockstep/runtime';
import { claudeCodeSettings } from '@lockstep/settings';
import { effectiveSandbox, parseSettingsFile, type SettingsSource } from '@lockstep/targets';
import { recordActivity } from '../../activity/record.js';
import { DiskFiles } from '../../host/files.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { readSmallFile, smallTextOf } from '../../host/small-file.js';
import { parseSessions, SESSIONS_FILE } from '../../state/client-sessions.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { readManagedFolder } from '../../targets/claude-code/managed-folder.js';
import { commandOf } from './client-process.js';
import { useOwnProxy, type Variables } from './environment.js';
import { flagsIn } from './session-report.js';
import { OPEN_FOLDER } from '../run/broker.js';
import { findCaller } from '../run/caller.js';
import { verifiedPolicy } from '../run/plan.js';

/** stdin has the session on one line, and then the first request. */
export async function runLearningProxy(root: Root): Promise<number> {
  const [session = '', first = ''] = (await text(process.stdin)).split('\n');
  const { client, own } = JSON.parse(session) as { client: number; own: Variables };
  const stop = new AbortController();
  process.on('SIGTERM', () => stop.abort());
  const others = otherSources(root, client, own);
  const inForce = async (): Promise<PolicyContent> => {
    const { trust } = await verifiedPolicy(root);
    return contentInForce(root, trust, trust.grant);
  };
  useOwnProxy(own);
  for (const source of others())
    if (source.state === 'read' && source.scope !== 'flag') useOwnProxy(variablesOf(source.settings));
  await serveLearning({
    // Spelled so that a child process finds it too.
    folder: OPEN_FOLDER.replace('self', String(process.pid)),
    first,
    signal: stop.signal,
    record: (endpoint, outcome) => recordActivity(root, [{ kind: 'connect', ...endpoint, outcome }]),
    async rulesNow() {
      const content = await inForce();
      if (!content.learn) return null;
      const caller = findCaller(root);
      const rules = rulesFor(claudeCodeSettings(content), caller);
      // The client's own proxy also refuses what these deny.
      const { deniedDomains } = effectiveSandbox({ ...caller, runtime: 'claude-code', sources: others() });
      return { ...rules, deniedDomains: [...rules.deniedDomains, ...deniedDomains] };
    },
  });
  return 0;
}

/** Reads the client's settings that `run` would not: a moved user folder, `--settings` and the managed folder. Lowest first. */
function otherSources(
  root: Root,
  client: number,
  { CLAUDE_CONFIG_DIR: moved }: Variables,
): () => SettingsSource[] {
  const flag = flagsIn(commandOf({ pid: client, folder: null, env: {} }).args, (path) =>
    resolve(path),
  )?.settings;
  // The client goes on with what a deleted file held.
  const copy = parseSessions(smallTextOf(join(findCaller(root).home, SESSIONS_FILE))).find(
    ({ flags }) => flags?.pid === client,
  )?.flags?.copy;
  const read = (scope: Scope, file: string): SettingsSource => {
    const found = file.startsWith('{')
      ? ({ state: 'read', bytes: Buffer.from(file) } as const)
      : readSmallFile(file);
    return { scope, file, ...(found.state === 'read' ? parseSettingsFile(found.bytes) : found) };
  };
  return () => [
    ...(moved ? [read('user', resolve(moved, 'settings.json'))] : []),
    ...(flag ? [read('flag', copy && !existsSync(flag) ? copy : flag)] : []),
    ...readManagedFolder(new DiskFiles(root), LAYOUT.managedFolder, true).sources,
  ];
}
