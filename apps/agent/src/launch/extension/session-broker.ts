import { appendFileSync } from 'node:fs';
import type { JsonObject } from '@lockstep/model';
import { agentCommand } from '../../host/agent-command.js';
import type { Root } from '../../host/root.js';
import { BROKER_VARIABLE } from '../../host/sandbox.js';
import { startBroker } from '../run/broker.js';
import { sharedFolders } from './launch.js';
import type { Session } from './session.js';

/** Starts the broker of a client's shell commands, in `/tmp`, which they see even where the whole home is denied. */
export async function offerBroker(root: Root, policy: JsonObject, session: Session): Promise<void> {
  const { caller, checked, own, client } = session;
  if (!checked.CLAUDE_ENV_FILE) return;
  const setting = { project: caller.project, writable: sharedFolders(policy, session), own };
  const folder = await startBroker(agentCommand(root), { ...setting, parent: '/tmp', client: client.pid });
  if (folder) appendFileSync(checked.CLAUDE_ENV_FILE, `export ${BROKER_VARIABLE}=${folder}\n`);
}
