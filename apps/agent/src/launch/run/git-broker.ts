// The process that a broker starts when git asks for something. Its working folder is the sandbox's project.
import { text } from 'node:stream/consumers';
import { serveGit } from '@lockstep/runtime';
import type { Root } from '../../host/root.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { OPEN_FOLDER } from './broker.js';
import { findCaller } from './caller.js';
import { gitLimits } from './git-limits.js';
import { verifiedPolicy } from './plan.js';

/** stdin has the person's variables on one line, and then the first request. */
export async function answerGit(root: Root): Promise<number> {
  const [own = '', first = ''] = (await text(process.stdin)).split('\n');
  const stop = new AbortController();
  process.on('SIGTERM', () => stop.abort());
  await serveGit({
    // Spelled so that a child process finds it too.
    folder: OPEN_FOLDER.replace('self', String(process.pid)),
    first,
    signal: stop.signal,
    async limitsNow() {
      const { trust } = await verifiedPolicy(root);
      const env = JSON.parse(own) as NodeJS.ProcessEnv;
      return gitLimits(contentInForce(root, trust, trust.grant), findCaller(root), env);
    },
  });
  return 0;
}
