import type { Role } from '@lockstep/protocol';
import { Column, Entity, ForeignKey, PrimaryColumn, Unique } from 'typeorm';

@Entity('tokens')
@Unique('tokens_hash', ['hash'])
export class TokenRow {
  @PrimaryColumn('uuid') id!: string;
  /** The secret's SHA-256. The secret itself is not kept. */
  @Column('text') hash!: string;
  @Column('text') @ForeignKey('people', { name: 'tokens_person' }) person!: string;
  /** A `code` opens nothing: `lockstep login` exchanges it for a `login`. */
  @Column('text') kind!: 'api' | 'first-admin' | 'browser' | 'login' | 'code';
  /** For a browser that signed in with a token: that token's hash. */
  @Column('text', { name: 'parent_hash', nullable: true }) parentHash!: string | null;
  /** Null for a sign-in. */
  @Column('text', { nullable: true }) role!: Role | null;
  /** The people other than `person` who may know the secret. */
  @Column('json', { name: 'seen_by' }) seenBy!: string[];
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'expires_at', nullable: true }) expiresAt!: Date | null;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
}
