// The root and signing keys, and the signatures on the audit trail.
export { AuditSigner } from './audit-signer.js';
export { KeyRing } from './key-ring.js';
export { KeyVault } from './key-vault.js';
export { KeyRepository } from './key.repository.js';
export { KEYS_ENTITIES, KeysModule } from './keys.module.js';
export { MasterKey, MasterKeys } from './master-key.js';
