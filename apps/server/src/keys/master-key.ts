import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '@lockstep/disk';
import { privateKeySchema, type PrivateKey } from '@lockstep/trust';
import { compactDecrypt, CompactEncrypt } from 'jose';
import { masterKeySchema } from '../config/environment.js';
import type { ServerConfig } from '../config/server-config.js';
import { StartupError } from '../startup-error.js';

const VARIABLE = 'LOCKSTEP_MASTER_KEY';

/** Encrypts private keys at rest, each as a JWE with AES-256-GCM. */
export class MasterKey {
  private constructor(
    private readonly bytes: Uint8Array,
    private readonly origin: string,
  ) {}

  /** From the environment, or else the data folder. A new one is made only while no key depends on an old one. */
  static load({ masterKey, dataDir }: ServerConfig, whenAbsent: 'generate' | 'refuse'): MasterKey {
    if (masterKey) return new MasterKey(masterKey, VARIABLE);
    const file = join(dataDir, 'master.key');
    if (!existsSync(file)) {
      if (whenAbsent === 'refuse') {
        throw new StartupError(`This database's master key is missing. Set ${VARIABLE}, or restore ${file}.`);
      }
      writeAtomic(file, `${randomBytes(32).toString('base64')}\n`, 0o600);
    }
    const stored = masterKeySchema.safeParse(readFileSync(file, 'utf8'));
    if (stored.success) return new MasterKey(stored.data, file);
    throw new StartupError(
      `${file} does not hold a master key (32 bytes in base64). Restore it, or set ${VARIABLE}.`,
    );
  }

  seal(key: PrivateKey): Promise<string> {
    return new CompactEncrypt(Buffer.from(JSON.stringify(key)))
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .encrypt(this.bytes);
  }

  async open(sealed: string): Promise<PrivateKey> {
    const { plaintext } = await compactDecrypt(sealed, this.bytes, {
      keyManagementAlgorithms: ['dir'],
      contentEncryptionAlgorithms: ['A256GCM'],
    }).catch(() => {
      throw new StartupError(
        `The master key in ${this.origin} is wrong: it does not decrypt this database's signing key. Use the one that the database was first started with.`,
      );
    });
    return privateKeySchema.parse(JSON.parse(Buffer.from(plaintext).toString()));
  }
}
