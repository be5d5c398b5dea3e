import { randomUUID } from 'node:crypto';
import type { Role } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import {
  Column,
  Entity,
  ForeignKey,
  In,
  IsNull,
  LessThan,
  MoreThan,
  Not,
  PrimaryColumn,
  Unique,
} from 'typeorm';
import { Clock, Database, selectionOf, type PresentedToken } from '../../platform/index.js';

@Entity('tokens')
@Unique('tokens_hash', ['hash'])
export class TokenRow {
  @PrimaryColumn('uuid') id!: string;
  /** The secret's SHA-256. The secret itself is not kept. */
  @Column('text') hash!: string;
  @Column('text') @ForeignKey('people', { name: 'tokens_person' }) person!: string;
  /** A `code` opens nothing: `lockstep login` exchanges it for a `login`. */
  @Column('text') kind!: PresentedToken['kind'];
  /** For a browser that signed in with a token: that token's hash. */
  @Column('text', { name: 'parent_hash', nullable: true }) parentHash!: string | null;
  /** Null for a sign-in. */
  @Column('text', { nullable: true }) role!: Role | null;
  /** The people other than `person` who may know the secret. */
  @Column('json', { name: 'seen_by' }) seenBy!: string[];
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'expires_at', nullable: true }) expiresAt!: Date | null;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
  /** It came back with a restore, and no administrator has confirmed it. */
  @Column('boolean', { default: false }) suspended!: boolean;
}

/** A sign-in that is dated this far ahead was made by a wrong clock. */
export const MISDATED_MS = 86_400_000;

type NewToken = Omit<TokenRow, 'id' | 'createdAt' | 'revokedAt' | 'suspended' | 'parentHash'> & {
  parentHash?: string;
};

@Injectable()
export class TokenRepository {
  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  all(): Promise<TokenRow[]> {
    const where = { kind: Not('code' as const) };
    return this.database.manager.find(TokenRow, { where, order: { createdAt: 'ASC', id: 'ASC' } });
  }

  /** Every call of a person's starts here, so it builds no query and no entity. */
  async find(
    by: { id: string } | { hash: string } | { kind: 'first-admin' | 'restore' },
  ): Promise<TokenRow | null> {
    const { manager } = this.database;
    const [column, value] = 'id' in by ? ['id', by.id] : 'hash' in by ? ['hash', by.hash] : ['kind', by.kind];
    const columns = selectionOf(manager.dataSource.getMetadata(TokenRow), 'tokens');
    const [row] = await manager.query<TokenRow[]>(
      `SELECT ${columns} FROM tokens WHERE ${column} = $1 LIMIT 1`,
      [value],
    );
    return row ?? null;
  }

  unrevokedOf(person: string): Promise<TokenRow[]> {
    return this.database.manager.findBy(TokenRow, { person, revokedAt: IsNull() });
  }

  async add(token: NewToken): Promise<TokenRow> {
    const row = {
      parentHash: null,
      ...token,
      id: randomUUID(),
      createdAt: new Date(),
      revokedAt: null,
      suspended: false,
    };
    await this.database.manager.insert(TokenRow, row);
    return row;
  }

  async revoke(ids: string[], revokedAt: Date): Promise<void> {
    await this.database.manager.update(TokenRow, { id: In(ids) }, { revokedAt });
  }

  async confirm(id: string): Promise<void> {
    await this.database.manager.update(TokenRow, { id }, { suspended: false });
  }

  /** True for the one caller that deleted it. */
  async delete(id: string): Promise<boolean> {
    return (await this.database.manager.delete(TokenRow, { id })).affected === 1;
  }

  /** Those made while the clock was ahead go too, or they would last until that date. */
  async deleteLapsedSignIns(): Promise<void> {
    const { earliest, latest } = this.clock.bounds();
    await this.database.manager.delete(TokenRow, [
      { role: IsNull(), expiresAt: LessThan(earliest) },
      { role: IsNull(), createdAt: MoreThan(new Date(latest.getTime() + MISDATED_MS)) },
    ]);
  }
}
