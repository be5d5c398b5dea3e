import type { JsonObject } from '@lockstep/model';
import type { AuditEvent, AuditFilter, Order } from '@lockstep/protocol';
import { canonicalJson, CHAIN_START, type ChainedEvent } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, Index, LessThan, PrimaryColumn } from 'typeorm';
import * as z from 'zod';
import { Database } from '../platform/index.js';

/** Append-only: one trigger refuses any change, and another gives each new row its id, time and hashes. */
@Entity('audit_events')
@Index('audit_events_at', ['at', 'id'])
export class AuditEventRow {
  @PrimaryColumn('bigint') id!: number;
  @Column('timestamptz') at!: Date;
  @Column('text') actor!: string;
  @Column('text') action!: string;
  @Column('text') subject!: string;
  @Column('json') details!: object;
  @Column('text') previous!: string;
  @Column('text') hash!: string;
}

/** The actor of what the server does by itself. */
export const SYSTEM = 'system';

type Selection = AuditFilter & { last?: number | undefined };

const CONDITIONS: Record<keyof Selection, string> = {
  actor: 'event.actor = :actor',
  action: "(event.action = :action OR starts_with(event.action, :action || '.'))",
  except: 'event.action <> :except',
  subject: 'event.subject = :subject',
  from: 'event.at >= :from',
  to: 'event.at < :to',
  last: 'event.id <= :last',
};

/** A place in the chain. Before the first event it has the id 0. */
export interface Link {
  id: number;
  hash: string;
  action?: string;
}

const START: Link = { id: 0, hash: CHAIN_START };

@Injectable()
export class AuditRepository {
  constructor(private readonly database: Database) {}

  /**
   * Call it anywhere inside the change's transaction. The database appends the event as that commits, so the
   * chain's lock is always the last one taken, and events become visible in the order of their ids.
   */
  async record({ actor, action, subject, details }: Omit<AuditEvent, 'id' | 'at'>): Promise<void> {
    await this.database.manager.query(
      'INSERT INTO audit_queue (actor, action, subject, details) VALUES ($1, $2, $3, $4)',
      [actor, action, subject, canonicalJson(JSON.parse(JSON.stringify(details)))],
    );
  }

  /** The events that follow `id` in the given order. An `id` of 0 starts at that end. */
  async after(
    id: number,
    take: number,
    selection: Selection = {},
    order: Order = 'oldest',
  ): Promise<(AuditEvent & ChainedEvent)[]> {
    const query = this.database.manager
      .createQueryBuilder(AuditEventRow, 'event')
      .where(order === 'newest' && id > 0 ? 'event.id < :id' : 'event.id > :id', { id })
      .orderBy('event.id', order === 'newest' ? 'DESC' : 'ASC')
      .limit(take);
    for (const [name, condition] of Object.entries(CONDITIONS)) {
      const value = selection[name as keyof Selection];
      const isTime = name === 'from' || name === 'to';
      if (value !== undefined) query.andWhere(condition, { [name]: isTime ? new Date(value) : value });
    }
    return (await query.getMany()).map(({ id, at, actor, action, subject, details, previous, hash }) => ({
      id: Number(id),
      at: at.toISOString(),
      actor,
      action,
      subject,
      details: details as JsonObject,
      previous,
      hash,
    }));
  }

  async hostnamesIn(events: readonly AuditEvent[]): Promise<Record<string, string>> {
    const ids = events
      .flatMap(({ actor, subject, details }) => [actor.replace(/^device:/, ''), subject, details.device])
      .filter((id) => z.uuid().safeParse(id).success);
    const rows = await this.database.manager.query<{ id: string; hostname: string }[]>(
      'SELECT id, hostname FROM devices WHERE id = ANY($1::uuid[])',
      [ids],
    );
    return Object.fromEntries(rows.map(({ id, hostname }) => [id, hostname]));
  }

  /** The newest event, or the newest before a time. */
  async head(before?: Date): Promise<Link> {
    const [row] = await this.database.manager.find(AuditEventRow, {
      select: { id: true, hash: true, action: true },
      ...(before
        ? { where: { at: LessThan(before) }, order: { at: 'DESC', id: 'DESC' } }
        : { order: { id: 'DESC' } }),
      take: 1,
    });
    return row ? { id: Number(row.id), hash: row.hash, action: row.action } : START;
  }

  /** Stops other transactions from appending events until this one ends. Take no other lock after it. */
  async holdChain(): Promise<void> {
    await this.database.manager.query('SELECT lock_audit_chain()');
  }
}
