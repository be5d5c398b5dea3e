import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { AdminTokenRow } from './admin-token.entity.js';

@Injectable()
export class AdminTokenRepository {
  constructor(private readonly database: Database) {}

  find(by: { name: string } | { hash: string }): Promise<AdminTokenRow | null> {
    return this.database.manager.findOneBy(AdminTokenRow, by);
  }

  async put(name: string, hash: string): Promise<void> {
    await this.database.manager.upsert(AdminTokenRow, { name, hash, createdAt: new Date() }, ['name']);
  }
}
