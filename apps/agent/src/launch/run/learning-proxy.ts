// The process that a session's broker starts when a command asks for an unlisted host. Its working folder is the project.
import { text } from 'node:stream/consumers';
import type { PolicyContent } from '@lockstep/model';
import { rulesFor, serveLearning, variablesOf } from '@lockstep/runtime';
import { claudeCodeSettings } from '@lockstep/settings';
import { effectiveSandbox, type SettingsSource } from '@lockstep/targets';
import { recordActivity } from '../../activity/record.js';
import { DiskFiles } from '../../host/files.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { readManagedFolder } from '../../targets/claude-code/managed-folder.js';
import { useOwnProxy, type Variables } from '../extension/environment.js';
import { OPEN_FOLDER } from './broker.js';
import { findCaller } from './caller.js';
import { verifiedPolicy } from './run.js';

/** stdin has the person's proxy variables on one line, and then the first request. */
export async function runLearningProxy(root: Root): Promise<number> {
  const [own = '', first = ''] = (await text(process.stdin)).split('\n');
  const stop = new AbortController();
  process.on('SIGTERM', () => stop.abort());
  const managed = (): SettingsSource[] =>
    readManagedFolder(new DiskFiles(root), LAYOUT.managedFolder, true).sources;
  const inForce = async (): Promise<PolicyContent> => {
    const { trust } = await verifiedPolicy(root);
    return contentInForce(root, trust, trust.grant);
  };
  useOwnProxy(JSON.parse(own) as Variables);
  for (const source of managed()) if (source.state === 'read') useOwnProxy(variablesOf(source.settings));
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
      // The client's own proxy also refuses what another tool's managed file denies.
      const { deniedDomains } = effectiveSandbox({ ...caller, runtime: 'claude-code', sources: managed() });
      return { ...rules, deniedDomains: [...rules.deniedDomains, ...deniedDomains] };
    },
  });
  return 0;
}
