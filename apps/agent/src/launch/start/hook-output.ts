// The client acts on a hook's answer outside every sandbox, so a confined hook could have it reach a host or write a
// file. An answer can rewrite a call, approve one in the user's place, grant permissions, or move the session to another
// folder. Output is passed on as it comes, up to the first key that could do so.
import { PassThrough, type Readable } from 'node:stream';
import type { Steps } from '../helper/client.js';
import type { Basis } from '../run/plan.js';
import { say } from '../run/say.js';
import type { Verdict } from '../extension/objections.js';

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

export function guardHook(steps: Steps, { content, caller }: Basis): HookGuard {
  // With room for all of it, the question is known even where the hook does not read it.
  const input = process.stdin.pipe(new PassThrough({ highWaterMark: MOST_HELD }));
  let asked = '';
  process.stdin
    .on('data', (chunk: Buffer) => (asked += asked.length > MOST_HELD ? '' : chunk.toString('latin1')))
    .on('error', () => input.end());

  async function relay(output: Readable): Promise<number | undefined> {
    // A short question is whole long before the hook has started. A long one may still be on its way.
    const namesFolder = eventOf(decoded(asked)) === 'WorktreeCreate';
    let [tail, held] = ['', ''];
    for await (const chunk of output.setEncoding('latin1') as AsyncIterable<string>) {
      if (namesFolder || held !== '' || SUSPECT.test(tail + chunk))
        held += held.length > MOST_HELD ? '' : chunk;
      else {
        tail = (tail + chunk).slice(-OVERLAP);
        await pass(chunk);
      }
    }
    if (held.length > MOST_HELD)
      return deliver({ block: "A hook's answer is too large to check.", activity: [] });
    // The client takes the last line for the new worktree's path. It gets no other line to choose from.
    const passed = namesFolder ? `${lastLine(held)}\n` : held;
    if (passed.trim() === '') return pass(passed);
    const said = namesFolder
      ? { folder: decoded(lastLine(held)) }
      : { answer: decoded(tail + held), question: decoded(asked) };
    const verdict = await steps.do('judgeHook', { content, caller, ...said });
    if (!verdict.block && !verdict.drop) await pass(passed);
    return deliver(verdict, steps.root);
  }
  return { input, relay };
}

/** Gives the exit code by which a hook blocks the call, if it does. The client shows the model what it wrote to stderr. */
export async function deliver(
  { block, drop, activity }: Verdict,
  root?: string,
): Promise<number | undefined> {
  if (activity.length > 0) await (await import('./supervisor.js')).recordAll(root, activity);
  const message = block ?? drop;
  if (message) say(message);
  return block ? 2 : undefined;
}

function eventOf(question: string): unknown {
  try {
    return (JSON.parse(question) as { hook_event_name?: unknown }).hook_event_name;
  } catch {
    return undefined;
  }
}

function lastLine(output: string): string {
  return (
    output
      .trim()
      .split(/[\r\n]/)
      .at(-1)
      ?.trim() ?? ''
  );
}

/** Both streams are kept as one character for each byte, so that they are passed on unchanged. */
function decoded(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

async function pass(text: string): Promise<undefined> {
  if (text === '' || process.stdout.destroyed) return;
  await new Promise((resolve) => process.stdout.write(text, 'latin1', resolve));
}
