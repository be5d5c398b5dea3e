// The learning proxy of one client session. The broker starts it outside the sandbox, with the user's rights, when a command
// first asks for an unlisted host. It has no port that another account could reach or take: a connection is a pair of named
// pipes in the broker's folder. It trusts nothing in a request.
import { constants, closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import type { ActivityOutcome } from '@lockstep/model';
import { matchesEndpoint, parseEndpoint, type Endpoint } from '@lockstep/settings';
import { srtDomains, type EffectiveSandbox } from '@lockstep/targets';
import { makePipes, readRequests } from '../host/pipes.js';
import { ACCEPTED, LEARN_PIPE } from '../inside/learning.js';
import type { Domains } from '../srt/config.js';
import { startProxy, type Protocol } from '../srt/proxy.js';
import { endpointOf, whyKeptClosed } from './gate.js';

const REQUEST = /^(http|socks) ([\da-f-]{36}) (\S*)$/;
const MAX_CALLS = 2048;
/** How long a command has to read its answer and start to send. */
const PICK_UP_MS = 10_000;
const IDLE_MS = 60_000;
const { O_RDONLY, O_RDWR, O_WRONLY, O_NONBLOCK, O_NOFOLLOW } = constants;

export interface LearningService {
  folder: string;
  /** The request that was already taken from the pipe. */
  first: string;
  /** Asked for each request, so that a new revision applies at once. Null when the policy does not learn. */
  rulesNow: () => Promise<EffectiveSandbox | null>;
  record: (endpoint: Endpoint, outcome: ActivityOutcome) => void;
  /** Ends the service. */
  signal: AbortSignal;
}

/** Serves until no connection has been open for a minute. */
export async function serveLearning({
  folder,
  first,
  rulesNow,
  record,
  signal,
}: LearningService): Promise<void> {
  let domains: Domains = { allowedDomains: [], deniedDomains: [] };
  const judge = async (asked: Endpoint): Promise<ActivityOutcome | 'listed'> => {
    const [rules, endpoint] = [await rulesNow().catch(() => null), endpointOf(asked.host, asked.port)];
    if (!rules || !endpoint) return 'blocked';
    domains = srtDomains(rules);
    const [isDenied, isListed] = [rules.deniedDomains, rules.allowedDomains].map((list) =>
      list.some(({ pattern }) => matchesEndpoint(pattern, endpoint)),
    );
    if (isDenied) return 'blocked';
    if (isListed) return 'listed';
    return (await whyKeptClosed(rules, endpoint)) ? 'blocked' : 'would-block';
  };
  const proxy = await startProxy({
    domains: () => domains,
    async admits(endpoint) {
      const outcome = await judge(endpoint);
      if (outcome !== 'listed') record(endpoint, outcome);
      return outcome !== 'blocked';
    },
  });

  /** The client's own proxy refuses what is declined here, and so the model hears of it as of any other block. */
  async function accepts(protocol: Protocol, target: string): Promise<boolean> {
    if (protocol === 'socks') return (await rulesNow()) !== null;
    const endpoint = parseEndpoint(target);
    return endpoint !== null && (await judge(endpoint)) === 'would-block';
  }

  /** Resolves once the call has no files and no connection. */
  async function answer(protocol: Protocol, id: string, target: string): Promise<void> {
    const stem = join(folder, id);
    const files = [stem, `${stem}.up`, `${stem}.down`];
    const connection = await accepts(protocol, target)
      .then((isAccepted) => (isAccepted ? makePipes(files.slice(1)).then(() => openConnection(stem)) : null))
      .catch(() => null);
    const closed = connection && new Promise((resolve) => connection.on('close', resolve));
    if (connection) proxy[protocol](connection);
    try {
      writeFileSync(stem, `${connection ? ACCEPTED : 'no'}\n`, { flag: 'wx' });
      await new Promise((resolve) => {
        setTimeout(resolve, PICK_UP_MS);
        connection?.once(STARTED, resolve);
      });
    } finally {
      if (!connection?.readableDidRead) connection?.destroy();
      for (const file of files) rmSync(file, { force: true });
    }
    await closed;
  }

  await new Promise<void>((resolve) => {
    let calls = 0;
    const end = (): void => {
      stopReading();
      resolve();
    };
    const idle = setTimeout(() => calls === 0 && end(), IDLE_MS);
    const stopReading = readRequests(join(folder, LEARN_PIPE), first, (line) => {
      const [, protocol, id, target = ''] = REQUEST.exec(line) ?? [];
      if (!id || calls >= MAX_CALLS) return;
      calls++;
      void answer(protocol as Protocol, id, target)
        .catch(() => undefined)
        .then(() => --calls === 0 && idle.refresh());
    });
    if (signal.aborted) end();
    signal.addEventListener('abort', end);
  });
}

/** A connection's event for its first bytes. */
const STARTED = 'started';

/**
 * A call's two pipes as one stream. A pipe opens for writing only once it has a reader, so `down` is held open both ways
 * until the command sends. From then on, a write fails if the command has gone.
 */
function openConnection(stem: string): Duplex {
  const input = new Socket({
    fd: openSync(`${stem}.up`, O_RDONLY | O_NONBLOCK | O_NOFOLLOW),
    writable: false,
  });
  const held = openSync(`${stem}.down`, O_RDWR | O_NONBLOCK | O_NOFOLLOW);
  let output: Socket | undefined;
  const both: Duplex = new Duplex({
    read: () => input.resume(),
    write: (chunk: Buffer, _, done) => void output?.write(chunk, done),
    // Closing the pipe is what ends it. The command's relay then ends too.
    final: (done) => done(void output?.destroy()),
    destroy(error, done) {
      input.destroy();
      if (output) output.destroy();
      else closeSync(held);
      done(error);
    },
  });
  const fail = (): void => void both.destroy();
  input.once('data', () => {
    try {
      const fd = openSync(`/proc/self/fd/${held}`, O_WRONLY | O_NONBLOCK);
      output = new Socket({ fd, readable: false }).on('error', fail);
      closeSync(held);
      both.emit(STARTED);
    } catch {
      fail();
    }
  });
  input.on('data', (chunk) => both.push(chunk) || input.pause()).on('end', () => both.push(null));
  input.on('error', fail);
  return both.on('error', fail);
}
