import type { KeyBundle } from '@lockstep/trust';
import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity('private_keys')
export class PrivateKeyRow {
  /** The public key's thumbprint. */
  @PrimaryColumn('text') id!: string;
  @Column('text') role!: 'root' | 'signing';
  /** Encrypted under the master key. */
  @Column('text') sealed!: string;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
}

@Entity('key_sets')
export class KeySetRow {
  @PrimaryColumn('bigint') number!: number;
  @Column('json') bundle!: KeyBundle;
  @Column('text') root!: string;
  /** The key that signs leases and revisions under this set. */
  @Column('text', { name: 'signing_key' }) signingKey!: string;
}
