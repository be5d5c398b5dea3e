import type { Role } from '@lockstep/protocol';
import { Column, Entity, PrimaryColumn, Unique } from 'typeorm';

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
}

export type PersonRecord = Pick<PersonRow, keyof PersonRow>;
