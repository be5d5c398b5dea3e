// The client acts on a hook's answer outside every sandbox, so a confined hook could have it reach a host or write a
// file. An answer can rewrite a call, approve one in the user's place, grant permissions, or move the session to another
// folder. Output is passed on as it comes, up to the first key that could do so.
import { PassThrough, type Readable } from 'node:stream';
import { textAt } from '@lockstep/model';
import { notice } from '../run/notices.js';
import { judgeAnswer, parsed, type Objections } from './hook-answer.js';

/** Such a key, or an escape that could spell part of it. */
const SUSPECT = /updated(Input|Permissions)|[dD]ecision|\\u/;
/** Enough of what went before to complete the key. */
const OVERLAP = 24;
const MOST_HELD = 16 << 20;

export interface HookGuard {
  /** This process's stdin, for the hook. */
  input: Readable;
  /** Copies the hook's output to stdout. Resolves to an exit code to use in place of the hook's, if it is overruled. */
  relay(output: Readable): Promise<number | undefined>;
}

export function guardHook(objections: Objections): HookGuard {
  // With room for all of it, the question is known even where the hook does not read it.
  const input = process.stdin.pipe(new PassThrough({ highWaterMark: MOST_HELD }));
  let asked = '';
  process.stdin
    .on('data', (chunk: Buffer) => (asked += asked.length > MOST_HELD ? '' : chunk.toString('latin1')))
    .on('error', () => input.end());

  async function relay(output: Readable): Promise<number | undefined> {
    // A short question is whole long before the hook has started. A long one may still be on its way.
    const question = parsed(decoded(asked));
    const namesFolder = textAt(question, 'hook_event_name') === 'WorktreeCreate';
    let [tail, held] = ['', ''];
    for await (const chunk of output.setEncoding('latin1') as AsyncIterable<string>) {
      if (namesFolder || held !== '' || SUSPECT.test(tail + chunk))
        held += held.length > MOST_HELD ? '' : chunk;
      else {
        tail = (tail + chunk).slice(-OVERLAP);
        await pass(chunk);
      }
    }
    if (held.length > MOST_HELD) return block("A hook's answer is too large to check.");
    if (namesFolder) return passFolder(held, objections);
    const objection =
      held !== '' &&
      (await judgeAnswer(decoded(tail + held), question ?? parsed(decoded(asked)), objections));
    if (!objection) return pass(held);
    if ('ofRewrite' in objection)
      return block(`A hook may not rewrite the call that way. ${objection.ofRewrite}`);
    // With no answer, the client goes on as it would without the hook.
    notice(`A hook's approval is left out, so it is for the user to give. ${objection.ofApproval}`);
    return undefined;
  }
  return { input, relay };
}

/** Gives the exit code by which a hook blocks the call. The client shows the model what it wrote to stderr. */
export function block(message: string): number {
  notice(message);
  return 2;
}

/** The client takes the last line for the new worktree's path. It gets no other line to choose from. */
async function passFolder(output: string, objections: Objections): Promise<number | undefined> {
  const line =
    output
      .trim()
      .split(/[\r\n]/)
      .at(-1)
      ?.trim() ?? '';
  const objection = line && objections.toWorkIn(decoded(line));
  return objection ? block(`A hook may not move the session there. ${objection}`) : pass(`${line}\n`);
}

/** Both streams are kept as one character for each byte, so that they are passed on unchanged. */
function decoded(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

async function pass(text: string): Promise<undefined> {
  if (text === '' || process.stdout.destroyed) return;
  await new Promise((resolve) => process.stdout.write(text, 'latin1', resolve));
}
