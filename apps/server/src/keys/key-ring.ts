import { generateKey, nextNumber, signerFor, signKeySet, type KeyBundle, type Signer } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/audit.repository.js';
import { ServerConfig } from '../config/server-config.js';
import { Database } from '../database/database.js';
import type { KeySetRow } from './key.entity.js';
import { KeyRepository } from './key.repository.js';
import { MasterKey } from './master-key.js';

export interface Keys {
  /** The key set's number. */
  number: number;
  bundle: KeyBundle;
  /** The root key's thumbprint. The root key itself stays sealed. */
  root: string;
  signer: Signer;
}

/** The newest key set and its signing key. The first server on a database makes them. */
@Injectable()
export class KeyRing {
  current!: Keys;

  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly keys: KeyRepository,
    private readonly audit: AuditRepository,
  ) {}

  async onModuleInit(): Promise<void> {
    this.current = await this.database.transaction(async () => {
      await this.database.lock('setup');
      const existing = await this.keys.newestKeySet();
      const master = MasterKey.load(this.config, existing ? 'refuse' : 'generate');
      const { number, bundle, root, signingKey } = existing ?? (await this.createFirst(master));
      const { sealed } = await this.keys.privateKey(signingKey);
      return { number, bundle, root, signer: await signerFor(await master.open(sealed)) };
    });
  }

  private async createFirst(master: MasterKey): Promise<KeySetRow> {
    const createdAt = new Date();
    const [rootKey, signingKey] = [await generateKey(), await generateKey()];
    const [root, signer] = [await signerFor(rootKey), await signerFor(signingKey)];
    const number = nextNumber(0, createdAt);
    const keySet = await signKeySet(
      { number, issuedAt: createdAt.toISOString(), keys: [{ key: signer.publicKey, revokedAt: null }] },
      root,
    );
    const row = { number, bundle: { rootChain: [], keySet }, root: root.id, signingKey: signer.id };
    await this.keys.add(row, [
      { id: root.id, role: 'root', sealed: await master.seal(rootKey), createdAt },
      { id: signer.id, role: 'signing', sealed: await master.seal(signingKey), createdAt },
    ]);
    await this.audit.record({
      actor: SYSTEM,
      action: 'keys.created',
      subject: root.id,
      details: { keySet: number, signingKey: signer.id },
    });
    return row;
  }
}
