import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';

export interface Cursor {
  /** The id of the last event that the receiver took. */
  delivered: number;
  /** Failed attempts at the next one. */
  failures: number;
}

export interface Claim extends Cursor {
  claim: string;
}

/** One row, which replicas claim for one delivery at a time. No transaction stays open while a receiver answers. */
@Injectable()
export class WebhookCursorRepository {
  constructor(private readonly database: Database) {}

  async read(): Promise<Cursor> {
    const [cursor] = await this.database.manager.query<[Cursor]>(
      'SELECT delivered, failures FROM audit_webhook',
    );
    return cursor;
  }

  /** Nothing when no event waits, another replica is sending, or it is too soon to try again. */
  async claim(holdMs: number): Promise<Claim | undefined> {
    const [[claim]] = await this.database.manager.query<[Claim[], number]>(
      `UPDATE audit_webhook SET claim = $1, held_until = clock_timestamp() + $2 * interval '1 millisecond'
       WHERE held_until <= clock_timestamp() AND delivered < (SELECT max(id) FROM audit_events)
       RETURNING claim, delivered, failures`,
      [randomUUID(), holdMs],
    );
    return claim;
  }

  /** Does nothing if the claim ran out and another replica took over. */
  async release({ claim, delivered, failures }: Claim, waitMs: number): Promise<void> {
    await this.database.manager.query(
      `UPDATE audit_webhook SET claim = NULL, delivered = $2, failures = $3,
         held_until = clock_timestamp() + $4 * interval '1 millisecond'
       WHERE claim = $1`,
      [claim, delivered, failures, waitMs],
    );
  }
}
