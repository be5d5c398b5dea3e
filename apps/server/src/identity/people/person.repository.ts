import { Injectable } from '@nestjs/common';
import { Database } from '../../platform/index.js';
import { PersonRow, type PersonRecord } from './person.entity.js';

/** The person behind both the first admin's token and local access. */
export const FIRST_ADMIN = 'admin';

@Injectable()
export class PersonRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<PersonRecord[]> {
    return this.database.manager.find(PersonRow, { order: { key: 'ASC' } });
  }

  named(name: string): Promise<PersonRecord | null> {
    return this.database.manager.findOneBy(PersonRow, { key: keyOf(name) });
  }

  /** The stored person, or one with no role who is not stored yet. */
  async namedOrNew(name: string): Promise<PersonRecord> {
    const blank = { roles: [], groupRoles: [], account: null, createdAt: new Date(), removedAt: null };
    return (await this.named(name)) ?? { name, key: keyOf(name), ...blank };
  }

  withAccount(account: string): Promise<PersonRecord | null> {
    return this.database.manager.findOneBy(PersonRow, { account });
  }

  async put(person: PersonRecord): Promise<void> {
    await this.database.manager.upsert(PersonRow, person, ['name']);
  }
}

function keyOf(name: string): string {
  return name.normalize('NFKC').toLowerCase();
}
