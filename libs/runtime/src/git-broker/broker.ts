// The broker's work for git: what git may not do itself in a sandbox, which is to save a repository's settings and to sign
// in with a stored login. It runs outside, as the user, and trusts nothing in a request. A request is one line on a named
// pipe in the broker's folder; the answer is a file there.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { unlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { makePipes, readRequests } from '../host/pipes.js';
import type { ConfigCall } from './config-file.js';
import { Refusal, type BrokerLimits } from './limits.js';
import { GRANTED, RELAY_PIPES, REQUEST_PIPE } from '../inside/git/broker-scripts.js';

const REQUEST = /^([a-z-]+) ([\da-f-]{36}) (.+)$/;
const MAX_OPEN_CALLS = 4096;
const MAX_RELAYS = 64;
const ANSWER_KEPT_MS = 60_000;

interface Service {
  folder: string;
  /** The request that was already taken from the pipe. */
  first: string;
  /** Asked for each request, so that a new revision applies at once. */
  limitsNow: () => Promise<BrokerLimits>;
  /** Ends the service, once a change that is under way is saved. */
  signal: AbortSignal;
}

/** Answers requests until none has come for a minute. */
export async function serveGit({ folder, first, limitsNow, signal }: Service): Promise<void> {
  const ending = new AbortController();
  signal.addEventListener('abort', () => ending.abort());
  let openCalls = 0;
  const relays = new Set<Duplex>();
  const endIfIdle = (): void => {
    if (openCalls + relays.size === 0) ending.abort();
  };

  /** Returns the answer's second line, if it has one. Each module loads only when it is needed. */
  async function grant(verb: string, id: string, text: string): Promise<string | void> {
    const [limits, stem] = [await limitsNow(), join(folder, id)];
    if (verb === 'login' || verb === 'relay') {
      const { authoritiesFor, loginFor } = await import('./stored-login.js');
      const login = loginFor(text, limits);
      if (verb === 'login') return;
      if (relays.size >= MAX_RELAYS) throw new Refusal("Too many of git's requests are open at once.");
      const [{ relayRequest }, authorities] = await Promise.all([
        import('./login-relay.js'),
        authoritiesFor(login.url, limits),
        makePipes(RELAY_PIPES.map((name) => `${stem}.${name}`)),
      ]);
      const relay = relayRequest({ stem, login, authorities });
      relays.add(relay.on('close', () => relays.delete(relay) && endIfIdle()));
      return `${login.url.hostname}:${login.url.port || 443}`;
    }
    if (verb === 'editor-settings')
      return (await import('./editor-file.js')).saveEditorSettings(id, text, limits);
    const { moveWorktree, saveSettings } = await import('./config-file.js');
    const call: ConfigCall = { id, store: text, limits };
    if (verb === 'save') return saveSettings(call);
    if (verb === 'park-worktree') return moveWorktree(call, 'park');
    if (verb === 'restore-worktree') return moveWorktree(call, 'restore');
    throw new Refusal(`Lockstep does not know the request "${verb}". Start a new session.`);
  }

  async function answer(verb: string, id: string, text: string): Promise<void> {
    const said = await grant(verb, id, text).then((more) => `${GRANTED}\n${more ?? ''}`, reasonOf);
    writeFileSync(join(folder, id), `${said}\n`, { flag: 'wx' });
  }

  async function forget(id: string): Promise<void> {
    await setTimeout(ANSWER_KEPT_MS);
    const names = [id, ...RELAY_PIPES.map((name) => `${id}.${name}`)];
    await Promise.allSettled(names.map((name) => unlink(join(folder, name))));
    openCalls--;
    endIfIdle();
  }

  let turn = Promise.resolve();
  const stopReading = readRequests(join(folder, REQUEST_PIPE), first, (line) => {
    const [, verb = '', id, text = ''] = REQUEST.exec(line) ?? [];
    if (!id || openCalls >= MAX_OPEN_CALLS) return;
    openCalls++;
    // One at a time, so that two changes to one file cannot cross.
    turn = turn
      .then(() => answer(verb, id, text))
      .catch(() => undefined)
      .then(() => void forget(id));
  });
  if (openCalls > 0) await once(ending.signal, 'abort');
  stopReading();
  await turn;
}

/** One line. The text of another error could quote a file that the command may not read. */
function reasonOf(error: NodeJS.ErrnoException): string {
  return error instanceof Refusal
    ? error.message.replace(/\p{Cc}/gu, ' ')
    : `Lockstep could not do this for git outside the sandbox (${error.code ?? error.name}). Run the command in your own terminal.`;
}
