import type { AuditEvent } from '@lockstep/protocol';
import type { JsonObject } from '@lockstep/settings';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { Database } from '../database/database.js';
import { AuditEventRow } from './audit-event.entity.js';

/** The actor of what the server does by itself. */
export const SYSTEM = 'system';

@Injectable()
export class AuditRepository {
  constructor(private readonly database: Database) {}

  /** Call it inside the change's transaction, after every other lock is taken. */
  async record(event: Omit<AuditEvent, 'id' | 'at'>): Promise<void> {
    // Events then commit in the order of their ids, so a reader that pages by id misses none.
    await this.database.lock('audit');
    await this.database.manager.insert(AuditEventRow, { ...event, at: new Date() });
  }

  async after(id: number, take: number): Promise<AuditEvent[]> {
    const rows = await this.database.manager.find(AuditEventRow, {
      where: { id: MoreThan(id) },
      order: { id: 'ASC' },
      take,
    });
    return rows.map(({ id, at, actor, action, subject, details }) => ({
      id: Number(id),
      at: at.toISOString(),
      actor,
      action,
      subject,
      details: details as JsonObject,
    }));
  }
}
