import type { KeyListing } from '@lockstep/protocol';
import {
  checkSuccession,
  keyStateOf,
  signerFor,
  signKeyChange,
  thumbprint,
  type KeyBundle,
  type PublicKey,
} from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { ApiProblem, Fleet } from '../platform/index.js';
import { KeyRing } from './key-ring.js';
import { KeyVault, sealedRootOf, type OpenVault } from './key-vault.js';
import { KeyRepository } from './key.repository.js';

/** Makes the next key set. Each is a change to the fleet, so every parked poll gets a new lease. */
@Injectable()
export class KeyChanges {
  constructor(
    private readonly vault: KeyVault,
    private readonly keys: KeyRepository,
    private readonly ring: KeyRing,
    private readonly fleet: Fleet,
    private readonly audit: AuditRepository,
  ) {}

  async list(): Promise<KeyListing> {
    const { stored, trusted } = await this.vault.read();
    const { number, bundle, root, sealedRoot } = stored;
    return {
      keySet: number,
      issuedAt: trusted.keySet.issuedAt,
      root: { id: root, onServer: sealedRoot !== null, rotations: bundle.rootChain.length },
      keys: trusted.keySet.keys.map((entry) => ({
        id: thumbprint(entry.key),
        state: keyStateOf(entry),
        retiredAt: entry.retiredAt ?? null,
        revokedAt: entry.revokedAt,
      })),
      bundle,
    };
  }

  rotate({ revoke, root }: { revoke: string[]; root: boolean }, actor: string): Promise<KeyListing> {
    return this.change(actor, 'server', async ({ stored, trusted: { keySet }, master }, now) => {
      const unknown = revoke.find((id) => keySet.keys.every(({ key }) => thumbprint(key) !== id));
      if (unknown) throw new ApiProblem('not-found', `No signing key has the thumbprint ${unknown}.`);
      const signer = await signerFor(await master.open(sealedRootOf(stored)));
      const signingKey = (await this.vault.generate('signing', master)).publicKey;
      const newRoot = root ? await this.vault.generate('root', master) : undefined;
      return signKeyChange(
        { keySet, rootChain: stored.bundle.rootChain },
        { signingKey, revoke, newRoot },
        signer,
        now,
      );
    });
  }

  /**
   * Makes a signing key for a change that is signed offline. It signs nothing until a key set lists it, and the
   * next key change deletes it if none does.
   */
  prepare(): Promise<PublicKey> {
    return this.vault.open(async ({ master }) => (await this.vault.generate('signing', master)).publicKey);
  }

  install(bundle: KeyBundle, actor: string): Promise<KeyListing> {
    return this.change(actor, 'root-file', () => Promise.resolve(bundle));
  }

  private async change(
    actor: string,
    signedBy: 'server' | 'root-file',
    sign: (vault: OpenVault, now: Date) => Promise<KeyBundle>,
  ): Promise<KeyListing> {
    const listing = await this.vault.open((vault) =>
      this.fleet.change(null, async (now) => {
        await this.store(vault, await sign(vault, now), actor, signedBy);
        return this.list();
      }),
    );
    await this.ring.refresh();
    return listing;
  }

  private async store(
    { stored, trusted }: OpenVault,
    bundle: KeyBundle,
    actor: string,
    signedBy: string,
  ): Promise<void> {
    const next = await checkSuccession(trusted, bundle);
    if (!next.ok) throw new ApiProblem('invalid-key-set', `${next.message} Nothing was changed.`);
    const { keys, signingKey, revoked } = next.value;
    if (!(await this.keys.privateKeys()).some(({ id, role }) => id === signingKey && role === 'signing')) {
      throw new ApiProblem(
        'invalid-key-set',
        `The server does not hold the signing key ${signingKey}. Nothing was changed.`,
      );
    }
    const keySet = keys.keySet.number;
    await this.keys.addKeySet({ number: keySet, bundle, root: keys.root, signingKey });

    const record = (action: string, subject: string, details = {}): Promise<void> =>
      this.audit.record({ actor, action, subject, details: { keySet, signedBy, ...details } });
    if (keys.root !== stored.root)
      await record('keys.root-rotated', keys.root, { before: stored.root, after: keys.root });
    await record('keys.rotated', signingKey, { before: stored.signingKey, after: signingKey });
    for (const id of revoked) await record('keys.revoked', id);
  }
}
