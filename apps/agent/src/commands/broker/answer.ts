// The broker's answer to one question. It runs outside the sandbox as the same user, in the sandbox's project, and so
// sees what that person's own terminal would. It passes on only what the sandbox may know.
import { lstatSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { LockstepError, type PolicyContent } from '@lockstep/model';
import { CommandError, usageError } from '@lockstep/terminal';
import type { Root } from '../../host/root.js';
import { EXIT_QUEUED, OPEN_FOLDER } from '../../launch/run/broker.js';
import { blockLines } from '../../launch/run/block-lines.js';
import { findCaller } from '../../launch/run/caller.js';
import { pathExplainer } from '../../launch/run/path-explainer.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import type { Answer } from '../../state/spool/request.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { listActivity } from '../activity.js';
import { daemonRuns } from '../ask.js';
import { explanationOf, type Explanations } from '../explain.js';
import { fileRequest, ownRequests } from '../request/actions.js';
import { readout } from '../status/readout.js';
import { status, type Status } from '../status/status.js';
import { envelopeSchema, questionSchema, type Question } from '../ask-broker.js';

/** With no daemon nothing empties the spool, so a broker leaves only this many requests there. */
const MAX_QUEUED = 10;
const ANSWERS_KEPT = 20;

/** @param queued How many requests this broker has left in the spool. */
export async function answerQuestion(root: Root, queued: number): Promise<void> {
  const envelope = envelopeSchema.parse(await json(process.stdin));
  const answer = async (): Promise<unknown> => {
    const question = questionSchema.safeParse(envelope.question).data;
    if (!question) throw usageError('A sandboxed command cannot ask for this.');
    return envelope.root === root.folder ? replyTo(root, question, queued) : null;
  };
  leaveAnswer(envelope.id, await answer().then((reply) => ({ reply }), refusalOf));
}

async function replyTo(root: Root, question: Question, queued: number): Promise<unknown> {
  switch (question.name) {
    case 'status':
      return statusWithin(await status(root, { ownOnly: true }), await readableFiles(root));
    case 'readout':
      return readout(root);
    case 'explain':
      return explanationWithin(await explanationOf(root, question), await readableFiles(root));
    case 'activity':
      return listActivity(root, question);
    case 'requests':
      return ownRequests(root, ({ uid, insideSandbox }) => insideSandbox && uid === process.geteuid?.());
    case 'request': {
      if (queued >= MAX_QUEUED && !daemonRuns(root))
        throw new CommandError(
          'refused',
          `This sandbox has queued ${queued} requests. Ask from your own terminal.`,
        );
      const filed = await fileRequest(root, question, true);
      if (filed.queued) process.exitCode = EXIT_QUEUED;
      return filed;
    }
    case 'blocked': {
      const [content, { signs, folder }] = [await policyInForce(root), question];
      return (
        content &&
        blockLines(signs, { root, runtime: 'claude-code', content, caller: findCaller(root), folder })
      );
    }
  }
}

async function policyInForce(root: Root): Promise<PolicyContent | null> {
  const loaded = await loadPublicTrust(root);
  if (loaded.state !== 'verified' || !loaded.trust.grant) return null;
  return contentInForce(root, loaded.trust, loaded.trust.grant);
}

type IsReadable = (entry: { file: string }) => boolean;

/** Whether the sandbox may read the file that an entry quotes. With no policy to say so, it may not. */
async function readableFiles(root: Root): Promise<IsReadable> {
  const content = await policyInForce(root);
  if (!content) return () => false;
  const explain = pathExplainer(content, { caller: findCaller(root) }, 'srt');
  return ({ file }) =>
    !file.startsWith('/') ||
    [file, root.place(file)].every((path) => explain('read', path).outcome !== 'blocked');
}

function statusWithin(whole: Status, isReadable: IsReadable): Status {
  const { findings, extensions = [], monitoring } = whole;
  const stopped = monitoring?.stopped ?? [];
  return {
    ...whole,
    findings: findings.filter(isReadable),
    extensions: whole.extensions?.filter(isReadable),
    monitoring: monitoring && { ...monitoring, stopped: stopped.filter(isReadable) },
    withheld: [...findings, ...extensions, ...stopped].filter((entry) => !isReadable(entry)).length,
  };
}

function explanationWithin(whole: Explanations, isReadable: IsReadable): Explanations {
  const runtimes = Object.entries(whole.runtimes).map(
    ([name, each]) => [name, { ...each, because: each.because.filter(isReadable) }] as const,
  );
  return { ...whole, because: whole.because.filter(isReadable), runtimes: Object.fromEntries(runtimes) };
}

function refusalOf(error: unknown): Answer {
  if (error instanceof LockstepError) return { error: { code: error.code, message: error.message } };
  // Another error's message may quote a file.
  const { code, name } = error as NodeJS.ErrnoException;
  return {
    error: { code: 'internal', message: `It failed (${code ?? name}). Run it in your own terminal.` },
  };
}

/** A user's own grant can make the folder writable inside, so no link in it is followed. */
function leaveAnswer(id: string, answer: Answer): void {
  const earlier = readdirSync(OPEN_FOLDER)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(OPEN_FOLDER, name))
    .map((path) => ({ path, at: lstatSync(path).ctimeMs }));
  for (const { path } of earlier.sort((a, b) => b.at - a.at).slice(ANSWERS_KEPT)) rmSync(path);
  const draft = join(OPEN_FOLDER, `${id}.draft`);
  writeFileSync(draft, JSON.stringify(answer), { flag: 'wx', mode: 0o400 });
  renameSync(draft, join(OPEN_FOLDER, `${id}.json`));
}
