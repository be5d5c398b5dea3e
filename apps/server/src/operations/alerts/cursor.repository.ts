import { randomUUID } from 'node:crypto';
import type { QueueName } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';

/** The ids of the last alert and the last audit event that a queue has dealt with. */
export interface Position {
  lastAlert: number;
  lastEvent: number;
}

export interface Cursor extends Position {
  /** Failed attempts since the last delivery, and what went wrong in the latest. */
  failures: number;
  problem: string | null;
  deliveredAt: Date | null;
  /** Whether a replica is sending, or it is too soon to send again. */
  isHeld: boolean;
}

export interface Claim extends Cursor {
  claim: string;
}

/** Twice as long as a delivery can take, so that only a dead replica loses its claim. */
const CLAIM = `clock_timestamp() + interval '30 seconds'`;
/** No wait is this long, so a later time was written by a clock that has since been put back. */
const IS_HELD = `held_until BETWEEN clock_timestamp() AND clock_timestamp() + interval '2 hours'`;
const COLUMNS = `last_alert AS "lastAlert", last_event AS "lastEvent", failures, problem,
  delivered_at AS "deliveredAt", ${IS_HELD} AS "isHeld"`;

/** A row for each queue, which one replica at a time claims. No transaction stays open while a receiver answers. */
@Injectable()
export class CursorRepository {
  constructor(private readonly database: Database) {}

  /** Starts a queue after all that has happened so far, unless it has been started before. */
  async begin(queue: QueueName): Promise<void> {
    await this.database.manager.query(
      `INSERT INTO delivery_cursors (queue, last_alert, last_event)
       VALUES ($1, (SELECT coalesce(max(id), 0) FROM alerts), (SELECT coalesce(max(id), 0) FROM audit_events))
       ON CONFLICT DO NOTHING`,
      [queue],
    );
  }

  async read(queue: QueueName): Promise<Cursor> {
    const [cursor] = await this.database.manager.query<[Cursor]>(
      `SELECT ${COLUMNS} FROM delivery_cursors WHERE queue = $1`,
      [queue],
    );
    return cursor;
  }

  /** Nothing while the queue is held. */
  async claim(queue: QueueName): Promise<Claim | undefined> {
    const [[claim]] = await this.database.manager.query<[Claim[], number]>(
      `UPDATE delivery_cursors SET claim = $2, held_until = ${CLAIM}
       WHERE queue = $1 AND NOT ${IS_HELD} RETURNING claim, ${COLUMNS}`,
      [queue, randomUUID()],
    );
    return claim;
  }

  /** Moves on, in `claim` too, and renews it. False if it ran out and another replica took over. */
  async advance(
    claim: Claim,
    to: Partial<Position>,
    { delivered }: { delivered: boolean },
  ): Promise<boolean> {
    Object.assign(claim, to, delivered && { failures: 0, problem: null, deliveredAt: new Date() });
    const [, count] = await this.database.manager.query<[unknown, number]>(
      `UPDATE delivery_cursors SET last_alert = $2, last_event = $3, failures = $4, problem = $5, delivered_at = $6,
         held_until = ${CLAIM}
       WHERE claim = $1`,
      [claim.claim, claim.lastAlert, claim.lastEvent, claim.failures, claim.problem, claim.deliveredAt],
    );
    return count === 1;
  }

  /** Counts a failure if there is a `problem`. Does nothing if another replica took over. */
  async release({ claim }: Claim, waitMs: number, problem: string | null = null): Promise<void> {
    await this.database.manager.query(
      `UPDATE delivery_cursors SET claim = NULL, held_until = clock_timestamp() + $2 * interval '1 millisecond',
         failures = failures + ($3::text IS NOT NULL)::integer, problem = coalesce($3, problem)
       WHERE claim = $1`,
      [claim, waitMs, problem],
    );
  }
}
