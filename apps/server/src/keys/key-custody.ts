import type { keyRoutes, ResponseOf } from '@lockstep/protocol';
import { verifyCustody, type RootFile } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { AuditRepository } from '../audit/index.js';
import { ApiProblem, Database, SettingRepository } from '../platform/index.js';
import { KeyVault, sealedRootOf } from './key-vault.js';
import { KeyRepository } from './key.repository.js';
import { MasterKeys, NEXT_VARIABLE } from './master-key.js';

/** Where the private keys are kept, and under which master key. Devices see none of this. */
@Injectable()
export class KeyCustody {
  constructor(
    private readonly database: Database,
    private readonly settings: SettingRepository,
    private readonly vault: KeyVault,
    private readonly keys: KeyRepository,
    private readonly masterKeys: MasterKeys,
    private readonly audit: AuditRepository,
  ) {}

  /** Answers only once the audit event is committed. */
  exportRoot(actor: string): Promise<RootFile> {
    return this.vault.open(async ({ stored, master }) => {
      const key = await master.open(sealedRootOf(stored));
      await this.database.lock('fleet', { shared: true });
      if (await this.settings.get('twoPersonRule')) {
        throw new ApiProblem(
          'two-person-rule-on',
          'The root key signs policies with no approval, so it cannot be exported while the two-person rule is on. Have "lockstep settings set twoPersonRule off" approved first.',
        );
      }
      await this.audit.record({ actor, action: 'keys.root-exported', subject: stored.root, details: {} });
      return { type: 'lockstep-root-key', format: 1, key, rootChain: stored.bundle.rootChain };
    });
  }

  removeRoot(proof: string, actor: string): Promise<void> {
    return this.vault.open(async ({ stored }) => {
      const proven = await verifyCustody(proof, stored.root, stored.number);
      if (!proven.ok) throw new ApiProblem('invalid-proof', proven.message);
      if (stored.sealedRoot === null) return;
      await this.keys.removePrivateKey(stored.root);
      await this.audit.record({ actor, action: 'keys.root-removed', subject: stored.root, details: {} });
    });
  }

  async changeMaster(actor: string): Promise<ResponseOf<typeof keyRoutes.changeMaster>> {
    const result = await this.vault.open(async ({ stored, master }) => {
      const next = this.masterKeys.next();
      if (!next) {
        throw new ApiProblem(
          'no-next-master-key',
          `Restart every replica with ${NEXT_VARIABLE} set to a new key (openssl rand -base64 32), then run this again.`,
        );
      }
      const { source } = next;
      if (await next.opens(stored.sealedSigner)) return { changed: false, source };
      for (const { id, sealed } of await this.keys.privateKeys()) {
        await this.keys.reseal(id, await next.seal(await master.open(sealed)));
      }
      await this.audit.record({
        actor,
        action: 'keys.master-changed',
        subject: 'master',
        details: { source },
      });
      return { changed: true, source };
    });
    // Opening the vault puts a new key file in its place, now that the change is committed.
    return this.vault.open(() => Promise.resolve(result));
  }
}
