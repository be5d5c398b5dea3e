// The scanner: a short-lived process that reads what users control, so that nothing they do to their files can
// hang or crash the agent. It takes jobs on stdin and answers on stdout, both in JSON lines.
import { createInterface } from 'node:readline';
import { CommandError } from '@lockstep/terminal';
import { Root } from '../../host/root.js';
import type { ScannerJob, ScannerMessage } from '../messages.js';
import { explainProbe } from './explain.js';
import { monitor } from './monitor.js';
import { survey } from './survey.js';
import { checkList } from './watch-list.js';

/** Resolves once the line has left, since the next account may be one that never finishes. */
function send(message: ScannerMessage): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, () => resolve()));
}

async function main(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin }))
    await run(JSON.parse(line) as ScannerJob).catch(fail);
}

async function run(job: ScannerJob): Promise<void> {
  const root = Root.open(job.root);
  if (job.kind === 'survey') await survey(root, job, send);
  else if (job.kind === 'monitor') await monitor(root, job, send);
  else if (job.kind === 'list') await send(checkList(root, job));
  else await send(await explainProbe(root, job));
}

function fail(error: unknown): Promise<void> {
  if (error instanceof CommandError)
    return send({ kind: 'failed', code: error.code, message: error.message });
  // Another error's message may quote a user's file.
  const { code, name } = error as NodeJS.ErrnoException;
  return send({ kind: 'failed', code: 'scan-failed', message: `the scan failed (${code ?? name})` });
}

void main();
