// The launcher's managed hooks for the start of a session and for a change of settings.
import { text } from 'node:stream/consumers';
import { claudeCodeSettings } from '@lockstep/settings';
import type { Root } from '../../host/root.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { Steps } from '../helper/client.js';
import { notice } from '../run/notices.js';
import { verifiedPolicy } from '../run/plan.js';
import { givenVariables } from '../extension/given.js';
import { announcePresence } from '../extension/home-files.js';
import { parsed } from '../extension/hook-answer.js';
import { offerBroker } from '../extension/session-broker.js';
import { reportStart } from '../extension/session-report.js';
import { makeFolders, restoreVariables } from '../extension/session-start.js';
import { openSession } from '../extension/session.js';

/** Returns the hook's exit code, which is always 0. */
export async function runOwnHook(root: Root, name: 'session-start' | 'config-change'): Promise<number> {
  try {
    const { trust } = await verifiedPolicy(root);
    const content = contentInForce(root, trust, trust.grant);
    const policy = claudeCodeSettings(content);
    const session = openSession(root, policy, { env: givenVariables(), parent: process.ppid });
    if (name === 'session-start')
      reportStart(root, trust.grant.policy, content, session, parsed(await text(process.stdin)));
    makeFolders(root, policy, session);
    if (name === 'config-change') return 0;
    restoreVariables(root, policy, session);
    announcePresence(session.caller, session.client.pid);
    await offerBroker(root, policy, session);
    // The session's first hook then finds it ready.
    new Steps(root.flag).warmUp();
  } catch (error) {
    notice((error as Error).message);
  }
  return 0;
}
