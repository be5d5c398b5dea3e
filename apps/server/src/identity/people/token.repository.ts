import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { In, IsNull, LessThan, Not } from 'typeorm';
import { Database } from '../../platform/index.js';
import { TokenRow } from './token.entity.js';

type NewToken = Omit<TokenRow, 'id' | 'createdAt' | 'revokedAt' | 'parentHash'> & { parentHash?: string };

@Injectable()
export class TokenRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<TokenRow[]> {
    const where = { kind: Not('code' as const) };
    return this.database.manager.find(TokenRow, { where, order: { createdAt: 'ASC', id: 'ASC' } });
  }

  find(by: { id: string } | { hash: string } | { kind: 'first-admin' }): Promise<TokenRow | null> {
    return this.database.manager.findOneBy(TokenRow, by);
  }

  unrevokedOf(person: string): Promise<TokenRow[]> {
    return this.database.manager.findBy(TokenRow, { person, revokedAt: IsNull() });
  }

  async add(token: NewToken): Promise<TokenRow> {
    const row = { parentHash: null, ...token, id: randomUUID(), createdAt: new Date(), revokedAt: null };
    await this.database.manager.insert(TokenRow, row);
    return row;
  }

  async revoke(ids: string[], revokedAt: Date): Promise<void> {
    await this.database.manager.update(TokenRow, { id: In(ids) }, { revokedAt });
  }

  /** True for the one caller that deleted it. */
  async delete(id: string): Promise<boolean> {
    return (await this.database.manager.delete(TokenRow, { id })).affected === 1;
  }

  async deleteLapsedSignIns(): Promise<void> {
    await this.database.manager.delete(TokenRow, { role: IsNull(), expiresAt: LessThan(new Date()) });
  }
}
