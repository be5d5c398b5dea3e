import type { KeyBundle } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { Column, Entity, In, Not, PrimaryColumn } from 'typeorm';
import { Database } from '../platform/index.js';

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

export interface StoredKeys extends KeySetRow {
  sealedSigner: string;
  /** Null once the root has left the server. */
  sealedRoot: string | null;
}

@Injectable()
export class KeyRepository {
  constructor(private readonly database: Database) {}

  /** In one statement, since a key change deletes the private keys that it replaces. */
  async newest(): Promise<StoredKeys | undefined> {
    const [newest] = await this.database.manager.query<StoredKeys[]>(
      `SELECT number, bundle, root, signing_key AS "signingKey",
         (SELECT sealed FROM private_keys WHERE id = signing_key) AS "sealedSigner",
         (SELECT sealed FROM private_keys WHERE id = root) AS "sealedRoot"
       FROM key_sets ORDER BY number DESC LIMIT 1`,
    );
    return newest;
  }

  privateKeys(): Promise<PrivateKeyRow[]> {
    return this.database.manager.find(PrivateKeyRow);
  }

  async addPrivateKey(key: PrivateKeyRow): Promise<void> {
    await this.database.manager.insert(PrivateKeyRow, key);
  }

  async reseal(id: string, sealed: string): Promise<void> {
    await this.database.manager.update(PrivateKeyRow, { id }, { sealed });
  }

  async removePrivateKey(id: string): Promise<void> {
    await this.database.manager.delete(PrivateKeyRow, { id });
  }

  /** Deletes every private key that the new set does not sign with. */
  async addKeySet(keySet: KeySetRow): Promise<void> {
    await this.database.manager.insert(KeySetRow, keySet);
    await this.database.manager.delete(PrivateKeyRow, { id: Not(In([keySet.root, keySet.signingKey])) });
  }
}
