// The managed hooks that come with the launcher.
import { json, text } from 'node:stream/consumers';
import { textAt, type Json } from '@lockstep/model';
import { claudeCodeSettings } from '@lockstep/settings';
import type { Root } from '../../host/root.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { verifiedPolicy } from '../run/run.js';
import { announcePresence } from './home-files.js';
import { parsed } from './hook-answer.js';
import { block } from './hook-output.js';
import { whyNotFetched } from './objections.js';
import { offerBroker } from './session-broker.js';
import { reportStart } from './session-report.js';
import { makeFolders, restoreVariables } from './session-start.js';
import { openSession } from './session.js';

/** Returns the hook's exit code. */
export async function runOwnHook(root: Root, name: string): Promise<number> {
  const isGuard = name !== 'session-start' && name !== 'config-change';
  try {
    const { trust } = await verifiedPolicy(root);
    const content = contentInForce(root, trust, trust.grant);
    const policy = claudeCodeSettings(content);
    const session = openSession(root, policy);
    if (name === 'session-start')
      reportStart(root, trust.grant.policy, content, session, parsed(await text(process.stdin)));
    if (!isGuard) makeFolders(root, policy, session);
    if (name === 'config-change') return 0;
    if (name === 'session-start') {
      restoreVariables(root, policy, session);
      announcePresence(session.caller, session.client.pid);
      await offerBroker(root, policy, session);
      return 0;
    }
    const url = textAt((await json(process.stdin)) as Json, 'tool_input', 'url') ?? '';
    const objection = content.extensions?.confine && (await whyNotFetched(content, session, url));
    return objection ? block(objection) : 0;
  } catch (error) {
    const code = block((error as Error).message);
    return isGuard ? code : 0;
  }
}
