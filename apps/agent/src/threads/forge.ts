import { existsSync } from 'node:fs';
import { ApiError, forgeRoutes, MAX_THREAD_BRANCHES } from '@lockstep/protocol';
import { isOpen, type BranchQuery, type ForgeAnswer } from '@lockstep/threads';
import type { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { CALL_TIMEOUT_MS, callAsDevice } from '../state/server.js';
import { readThreads } from '../state/threads.js';

/** How long a server that gave no answer is left alone, so that a sweep waits for it once and not for each branch. */
const OUTAGE_MS = 5000;

/** Asks the server, which holds the forges' tokens, and answers only for branches that the device has declared. */
export class ServerForge {
  /** The queries since the last declaration. Their threads may not have a repository on record yet. */
  private readonly undeclared = new Map<string, BranchQuery>();
  private readonly lookingUp = new Set<BranchQuery>();
  private declaring: Promise<unknown> = Promise.resolve();
  private downUntil = 0;

  constructor(
    private readonly root: Root,
    private readonly signal?: AbortSignal,
  ) {}

  async lookUp(query: BranchQuery): Promise<ForgeAnswer> {
    if (!existsSync(this.root.host(STATE.identity))) return { outcome: 'no_forge' };
    if (performance.now() < this.downUntil) return { outcome: 'failed', code: 'unreachable' };
    this.lookingUp.add(query);
    try {
      let reply = await callAsDevice(this.root, forgeRoutes.pullRequests, { body: query }, this.options);
      if (reply.outcome === 'undeclared') {
        await this.declare(query);
        reply = await callAsDevice(this.root, forgeRoutes.pullRequests, { body: query }, this.options);
      }
      if (reply.outcome === 'ok') return { outcome: 'ok', pullRequests: reply.pullRequests };
      return reply.outcome === 'no_forge'
        ? { outcome: 'no_forge' }
        : { outcome: 'failed', code: reply.outcome };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.code === 'unreachable') this.downUntil = performance.now() + OUTAGE_MS;
      return { outcome: 'failed', code: error.code };
    } finally {
      this.lookingUp.delete(query);
    }
  }

  private get options(): { timeoutMs: number; signal: AbortSignal | undefined } {
    return { timeoutMs: CALL_TIMEOUT_MS, signal: this.signal };
  }

  /** One declaration at a time, since each replaces the one before. Those that queue behind it share the next. */
  private async declare(query: BranchQuery): Promise<void> {
    const key = JSON.stringify(query);
    this.undeclared.set(key, query);
    const turn = this.declaring.then(async () => {
      if (!this.undeclared.has(key)) return;
      this.undeclared.clear();
      const known = readThreads(this.root).filter(isOpen);
      const branches = [...this.lookingUp, ...known].flatMap(({ repository, branch }) =>
        repository === null || branch === null ? [] : [{ repository, branch }],
      );
      const body = { branches: branches.slice(0, MAX_THREAD_BRANCHES) };
      await callAsDevice(this.root, forgeRoutes.declareBranches, { body }, this.options);
    });
    this.declaring = turn.catch(() => undefined);
    await turn;
  }
}
