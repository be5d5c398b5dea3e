import type { AuditPeriod, auditRoutes, ResponseOf } from '@lockstep/protocol';
import {
  AUDIT_RANGE,
  CHAIN_START,
  CHECKPOINT,
  CHECKPOINT_ACTION,
  hashOfKeys,
  signStatement,
} from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/index.js';
import { Database, invalidField, Log, reasonOf, Recurring, ServerConfig } from '../platform/index.js';
import { KeyRing } from './key-ring.js';

/** Signs the audit trail: a checkpoint of its newest event on a timer, and any range of events on request. */
@Injectable()
export class AuditSigner {
  private readonly checkpoints = new Recurring(async () => {
    await this.checkpoint().catch((error: unknown) => {
      this.log.warn({ reason: reasonOf(error) }, 'cannot sign an audit checkpoint; trying again later');
    });
    return this.config.checkpointMs;
  });

  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly audit: AuditRepository,
    private readonly keys: KeyRing,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.checkpoints.startAfter(this.config.checkpointMs);
  }

  onApplicationShutdown(): Promise<void> {
    return this.checkpoints.stop();
  }

  async range({ from, to }: AuditPeriod): Promise<ResponseOf<typeof auditRoutes.range>> {
    if (from && to && Date.parse(from) >= Date.parse(to))
      throw invalidField('query.to', 'must be later than "from"');
    // While the chain is held, no event from before `exportedAt` can still commit, and the key set covers every
    // checkpoint.
    const { before, last, exportedAt, keys } = await this.database.transaction(async () => {
      await this.audit.holdChain();
      return {
        before: from ? await this.audit.head(new Date(from)) : { id: 0, hash: CHAIN_START },
        last: await this.audit.head(to ? new Date(to) : undefined),
        exportedAt: new Date().toISOString(),
        keys: await this.keys.refresh(),
      };
    });
    const range = {
      from: from ?? null,
      to: to ?? null,
      first: before.id + 1,
      last: last.id,
      count: last.id - before.id,
      previous: before.hash,
      head: last.hash,
      exportedAt,
      keysHash: hashOfKeys(keys.bundle),
    };
    return { range, signed: await signStatement(AUDIT_RANGE, range, keys.signer), keys: keys.bundle };
  }

  /** Does nothing on an idle trail, or when another replica has signed one in this interval. */
  private checkpoint(): Promise<void> {
    return this.database.transaction(async () => {
      await this.audit.holdChain();
      const { id, hash, action } = await this.audit.head();
      if (action === CHECKPOINT_ACTION) return;
      const from = new Date(Date.now() - this.config.checkpointMs * 0.9).toISOString();
      if ((await this.audit.after(0, 1, { action: CHECKPOINT_ACTION, from }, 'newest')).length > 0) return;
      const { signer } = await this.keys.refresh();
      const signed = await signStatement(
        CHECKPOINT,
        { last: id, head: hash, signedAt: new Date().toISOString() },
        signer,
      );
      await this.audit.record({
        actor: SYSTEM,
        action: CHECKPOINT_ACTION,
        subject: hash,
        details: { signed },
      });
    });
  }
}
