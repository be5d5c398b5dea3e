import { nextNumber, signerFor, signKeySet, type KeyBundle, type Signer } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository, SYSTEM } from '../audit/index.js';
import { Database, Fleet } from '../platform/index.js';
import { KeyVault, lacksMasterKey } from './key-vault.js';
import { KeyRepository, type StoredKeys } from './key.repository.js';
import { MasterKeys } from './master-key.js';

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
  /** Exact inside `Fleet.read` and `Fleet.change`. Elsewhere it may trail another replica's change by a moment. */
  current!: Keys;

  constructor(
    private readonly database: Database,
    private readonly keys: KeyRepository,
    private readonly masterKeys: MasterKeys,
    private readonly vault: KeyVault,
    private readonly fleet: Fleet,
    private readonly audit: AuditRepository,
  ) {}

  async onModuleInit(): Promise<void> {
    this.current = await this.database.transaction(async () => {
      await this.database.lock('setup');
      const stored = (await this.keys.newest()) ?? (await this.createFirst());
      await this.masterKeys.finishChange(stored.sealedSigner);
      return this.unseal(stored);
    });
    this.fleet.follow(() => this.refresh());
  }

  /** Reads the database. A replica that cannot open the newest signing key fails, and signs nothing with an old one. */
  async refresh(): Promise<Keys> {
    const before = this.current;
    const stored = await this.keys.newest();
    if (!stored || stored.number === before.number) return before;
    const keys = await this.unseal(stored).catch(() => {
      throw lacksMasterKey();
    });
    // A refresh that began later may have ended sooner.
    if (this.current === before || keys.number > this.current.number) this.current = keys;
    return keys;
  }

  private async unseal({ number, bundle, root, sealedSigner }: StoredKeys): Promise<Keys> {
    const master = await this.masterKeys.thatOpens(sealedSigner);
    return { number, bundle, root, signer: await signerFor(await master.open(sealedSigner)) };
  }

  private async createFirst(): Promise<StoredKeys> {
    const now = new Date();
    const master = this.masterKeys.first();
    const root = await this.vault.generate('root', master);
    const signer = await this.vault.generate('signing', master);
    const number = nextNumber(0, now);
    const keySet = await signKeySet(
      { number, issuedAt: now.toISOString(), keys: [{ key: signer.publicKey, revokedAt: null }] },
      root,
    );
    await this.keys.addKeySet({
      number,
      bundle: { rootChain: [], keySet },
      root: root.id,
      signingKey: signer.id,
    });
    await this.audit.record({
      actor: SYSTEM,
      action: 'keys.created',
      subject: root.id,
      details: { keySet: number, signingKey: signer.id },
    });
    return (await this.vault.read()).stored;
  }
}
