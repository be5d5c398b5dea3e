// The scanner: a short-lived process that reads what users control, so that nothing they do to their files can
// hang or crash the agent. It takes one job on stdin and answers in JSON lines.
import { json } from 'node:stream/consumers';
import { CommandError } from '@lockstep/terminal';
import { Root } from '../../host/root.js';
import type { ScannerJob, ScannerMessage } from '../messages.js';
import { explainProbe } from './explain.js';
import { monitor } from './monitor.js';
import { survey } from './survey.js';

/** Resolves once the line has left, since the next account may be one that never finishes. */
function send(message: ScannerMessage): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, () => resolve()));
}

async function main(): Promise<void> {
  const job = (await json(process.stdin)) as ScannerJob;
  const root = Root.open(job.root);
  if (job.kind === 'survey') await survey(root, job, send);
  else if (job.kind === 'monitor') await monitor(root, job, send);
  else await send(await explainProbe(root, job));
}

main().catch((error: unknown) => {
  if (error instanceof CommandError)
    return send({ kind: 'failed', code: error.code, message: error.message });
  // Another error's message may quote a user's file.
  const { code, name } = error as NodeJS.ErrnoException;
  return send({ kind: 'failed', code: 'scan-failed', message: `the scan failed (${code ?? name})` });
});
