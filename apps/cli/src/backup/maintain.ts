import { join } from 'node:path';
import type { LockstepError } from '@lockstep/model';
import type { Maintenance } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { Passphrase } from '../keys/passphrase.js';

/** Loads the server's code only for the commands that need it. */
export async function maintain<T>(work: (maintenance: Maintenance) => Promise<T>): Promise<T> {
  const loaded = (await import(join(__dirname, '../server/maintenance.js'))) as {
    maintenance: Maintenance;
    LockstepError: typeof LockstepError;
  };
  try {
    return await work(loaded.maintenance);
  } catch (error) {
    // The server's bundle has its own copy of the class.
    throw error instanceof loaded.LockstepError ? new CommandError(error.code, error.message) : error;
  }
}

export function backupPassphrase(file: string | undefined): Passphrase {
  return new Passphrase(
    'the backup',
    'LOCKSTEP_BACKUP_PASSPHRASE',
    file,
    'Its master key in LOCKSTEP_MASTER_KEY does as well.',
  );
}
