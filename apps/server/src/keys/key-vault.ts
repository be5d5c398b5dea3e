import { generateKey, openStatementKeys, signerFor, type Signer, type TrustedKeys } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { ApiProblem, Database } from '../platform/index.js';
import { KeyRepository, type PrivateKeyRow, type StoredKeys } from './key.repository.js';
import { MasterKeys, type MasterKey } from './master-key.js';

export interface OpenVault {
  stored: StoredKeys;
  trusted: TrustedKeys;
  master: MasterKey;
}

/** Gives exclusive access to the private keys, for anything that changes them. */
@Injectable()
export class KeyVault {
  constructor(
    private readonly database: Database,
    private readonly keys: KeyRepository,
    private readonly masterKeys: MasterKeys,
  ) {}

  /** Runs `work` in a transaction that excludes every other use of the vault, on any replica. */
  open<T>(work: (vault: OpenVault) => Promise<T>): Promise<T> {
    return this.database.transaction(async () => {
      await this.database.lock('setup');
      const { stored, trusted } = await this.read();
      await this.masterKeys.finishChange(stored.sealedSigner);
      const master = await this.masterKeys.thatOpens(stored.sealedSigner).catch(() => {
        throw lacksMasterKey();
      });
      return work({ stored, trusted, master });
    });
  }

  async read(): Promise<Omit<OpenVault, 'master'>> {
    const stored = await this.keys.newest();
    const trusted = stored && (await openStatementKeys(stored.bundle));
    if (!stored || !trusted?.ok) throw new Error('The stored key set is missing, or does not verify.');
    return { stored, trusted: trusted.value };
  }

  async generate(role: PrivateKeyRow['role'], master: MasterKey): Promise<Signer> {
    const key = await generateKey();
    const signer = await signerFor(key);
    await this.keys.addPrivateKey({
      id: signer.id,
      role,
      sealed: await master.seal(key),
      createdAt: new Date(),
    });
    return signer;
  }
}

export function lacksMasterKey(): ApiProblem {
  return new ApiProblem(
    'unavailable',
    'The master key has changed, and this replica lacks the new one. Restart it with that key.',
  );
}

export function sealedRootOf({ sealedRoot }: StoredKeys): string {
  if (sealedRoot !== null) return sealedRoot;
  throw new ApiProblem(
    'root-offline',
    'The root key is not on the server. Key changes are signed from its file, with --root-file FILE.',
  );
}
