import { personKey, type Role } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { Column, Entity, PrimaryColumn, Unique } from 'typeorm';
import { Database, selectionOf } from '../../platform/index.js';

/** A person is never deleted, so a name in the audit trail means one person for ever. */
@Entity('people')
@Unique('people_key', ['key'])
@Unique('people_account', ['account'])
export class PersonRow {
  @PrimaryColumn('text') name!: string;
  /** The name without its case or Unicode form, so that `Ada` and `ada` cannot be two people. */
  @Column('text') key!: string;
  @Column('json') roles!: Role[];
  @Column('json', { name: 'group_roles' }) groupRoles!: Role[];
  /** The issuer and subject of their account at the identity provider, once they have signed in. */
  @Column('text', { nullable: true }) account!: string | null;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'removed_at', nullable: true }) removedAt!: Date | null;
  /** They came back with a restore, and cannot sign in through the identity provider until they are confirmed. */
  @Column('boolean', { default: false }) suspended!: boolean;
}

export type PersonRecord = Pick<PersonRow, keyof PersonRow>;

/** The person behind both the first admin's token and local access. */
export const FIRST_ADMIN = 'admin';

@Injectable()
export class PersonRepository {
  constructor(private readonly database: Database) {}

  all(): Promise<PersonRecord[]> {
    return this.database.manager.find(PersonRow, { order: { key: 'ASC' } });
  }

  async named(name: string): Promise<PersonRecord | null> {
    const { manager } = this.database;
    const columns = selectionOf(manager.dataSource.getMetadata(PersonRow), 'people');
    const [row] = await manager.query<PersonRecord[]>(`SELECT ${columns} FROM people WHERE key = $1`, [
      personKey(name),
    ]);
    return row ?? null;
  }

  /** The stored person, or one with no role who is not stored yet. */
  async namedOrNew(name: string): Promise<PersonRecord> {
    const blank = {
      roles: [],
      groupRoles: [],
      account: null,
      createdAt: new Date(),
      removedAt: null,
      suspended: false,
    };
    return (await this.named(name)) ?? { name, key: personKey(name), ...blank };
  }

  withAccount(account: string): Promise<PersonRecord | null> {
    return this.database.manager.findOneBy(PersonRow, { account });
  }

  async put(person: PersonRecord): Promise<void> {
    await this.database.manager.upsert(PersonRow, person, ['name']);
  }
}
