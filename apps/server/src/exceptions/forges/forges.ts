import type { BranchQuery, forgeRoutes, ResponseOf } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Log, ServerConfig } from '../../platform/index.js';
import { ForgeClient, ForgeFailure } from './forge-client.js';
import { hostOf, pathOf, type Dialect } from './forge.js';
import { github } from './github.js';
import { gitlab } from './gitlab.js';
import { ThreadBranchRepository } from './thread-branch.repository.js';

export const DIALECTS = { github, gitlab } satisfies Record<string, Dialect>;

type Lookup = ResponseOf<typeof forgeRoutes.pullRequests>;

/** Answers devices' lookups, so that no device holds a forge's token. */
@Injectable()
export class Forges {
  private readonly clients: Map<string, ForgeClient>;

  constructor(
    config: ServerConfig,
    private readonly branches: ThreadBranchRepository,
    private readonly log: Log,
  ) {
    this.clients = new Map(config.forges.map((forge) => [forge.host, new ForgeClient(forge)]));
  }

  /** Keeps only branches on a configured forge, and returns how many. */
  async declare(device: string, branches: Omit<BranchQuery, 'head'>[]): Promise<number> {
    const kept = branches.filter(({ repository }) => this.clientFor(repository));
    await this.branches.replace(device, kept);
    return kept.length;
  }

  async lookUp(device: string, query: BranchQuery): Promise<Lookup> {
    const client = this.clientFor(query.repository);
    if (!client || hostOf(query.head) !== client.config.host)
      return { outcome: 'no_forge', pullRequests: [] };
    if (!(await this.branches.has(device, query))) return { outcome: 'undeclared', pullRequests: [] };
    try {
      return { outcome: 'ok', pullRequests: await DIALECTS[client.config.kind].pullRequests(client, query) };
    } catch (error) {
      if (!(error instanceof ForgeFailure)) throw error;
      this.log.warn({ device, repository: query.repository, reason: error.code }, 'a forge lookup failed');
      return { outcome: error.code, pullRequests: [] };
    }
  }

  private clientFor(repository: string): ForgeClient | undefined {
    const client = this.clients.get(hostOf(repository));
    const path = `${pathOf(repository)}/`;
    return (client?.config.only?.some((prefix) => path.startsWith(`${prefix}/`)) ?? true)
      ? client
      : undefined;
  }
}
