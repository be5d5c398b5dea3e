import type { PolicySource } from '@lockstep/policy';
import { Injectable } from '@nestjs/common';
import { Column, Entity, Index, PrimaryGeneratedColumn } from 'typeorm';
import { Database } from '../../platform/index.js';

/** A policy's own text as someone's change left it. Unlike the revisions, it includes texts that made no revision. */
@Entity('policy_texts')
@Index('policy_texts_name', ['name', 'id'])
export class PolicyTextRow {
  @PrimaryGeneratedColumn() id!: number;
  @Column('text') name!: string;
  /** The revision that the change made, kept, deleted or aborted. */
  @Column('integer') revision!: number;
  @Column('text') author!: string;
  /** `stage` and `abort` start and end a rollout, and leave the text in force as it was. */
  @Column('text') cause!: 'publish' | 'stage' | 'abort' | 'rollback' | 'delete';
  /** Null while the policy is not in force. */
  @Column('json', { nullable: true }) source!: PolicySource | null;
}

@Injectable()
export class PolicyTextRepository {
  constructor(private readonly database: Database) {}

  /** A pipeline that publishes the same text again and again adds one row. */
  async add(text: Omit<PolicyTextRow, 'id'>): Promise<void> {
    const { name, author, cause, source } = text;
    const [last] = await this.database.manager.query<PolicyTextRow[]>(
      'SELECT * FROM policy_texts WHERE name = $1 ORDER BY id DESC LIMIT 1',
      [name],
    );
    if (last?.author === author && last.cause === cause && last.source?.text === source?.text) return;
    await this.database.insertAll<Omit<PolicyTextRow, 'id'>>(PolicyTextRow, [text]);
  }

  /**
   * The newest texts, newest first, as far back as the author's own last publish. A rollback, abort or deletion is
   * not one, since it says nothing of the author's own copy.
   */
  sincePublishBy(author: string, name: string, take: number): Promise<PolicyTextRow[]> {
    return this.database.manager.query(
      `WITH newest AS (SELECT * FROM policy_texts WHERE name = $1 ORDER BY id DESC LIMIT $3)
       SELECT * FROM newest
       WHERE id >= (SELECT coalesce(max(id), 0) FROM newest WHERE author = $2 AND cause IN ('publish', 'stage'))
       ORDER BY id DESC`,
      [name, author, take],
    );
  }
}
