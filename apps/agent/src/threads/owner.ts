import { statSync } from 'node:fs';
import { CommandError } from '@lockstep/terminal';
import type { Owner, Thread } from '@lockstep/threads';
import { accountsUnder } from '../host/accounts.js';
import type { Root } from '../host/root.js';
import type { Asker } from '../state/spool/request.js';

const NO_GROUP = 65_534;

/** Whose thread it is: the asker's, but what root adds belongs to the owner of the project's folder. */
export function ownerOf(root: Root, asker: Asker, project: string): Owner {
  const folder = asker.uid === 0 ? statSync(root.host(project), { throwIfNoEntry: false }) : undefined;
  const uid = folder?.uid ?? asker.uid;
  const listed = accountsUnder(root).find((account) => account.uid === uid);
  return { uid, gid: listed?.gid ?? (uid === asker.uid ? asker.gid : NO_GROUP) };
}

export function mayTouch(root: Root, asker: Asker, thread: Thread): boolean {
  return root.standsForRoot(asker.uid) || thread.owner.uid === asker.uid;
}

/** By its id, or the start of it. Another account's thread looks just like one that does not exist. */
export function threadNamed(root: Root, asker: Asker, threads: readonly Thread[], name: string): Thread {
  const [thread, other] = threads.filter((each) => mayTouch(root, asker, each) && each.id.startsWith(name));
  if (!thread)
    throw new CommandError('not-found', `You have no thread ${name}. See: lockstep-agent thread list`);
  if (other) throw new CommandError('ambiguous', `Several threads start with ${name}. Give more of the id.`);
  return thread;
}
