import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { backupRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { MasterKeys } from '../../keys/index.js';
import { Database, Log, RawReply, Serves, type Call } from '../../platform/index.js';
import { dropLiveSnapshots, withLiveSnapshot } from './live-snapshot.js';
import { withSnapshot, writeBackup } from './snapshot.js';

/** A reader that stalls would otherwise keep its snapshot for ever. */
const LONGEST_MS = 6 * 3_600_000;

@Controller()
export class BackupsController {
  constructor(
    private readonly database: Database,
    private readonly log: Log,
    private readonly keys: MasterKeys,
  ) {}

  async onModuleInit(): Promise<void> {
    if (this.database.kind === 'embedded') await dropLiveSnapshots(this.database);
  }

  @Serves(backupRoutes.take)
  async take({ caller }: Call<typeof backupRoutes.take>): Promise<RawReply> {
    const bytes = new PassThrough({ signal: AbortSignal.timeout(LONGEST_MS) });
    const snapshot = this.database.kind === 'embedded' ? withLiveSnapshot : withSnapshot;
    writeBackup(this.database, this.keys, caller, bytes, snapshot).catch((error: Error) => {
      this.log.error(error, 'a backup failed');
      bytes.destroy(error);
    });
    // Until then a failure, such as a full disk, can still be answered as one.
    await once(bytes, 'readable');
    const headers = {
      'content-type': 'application/gzip',
      'content-disposition': 'attachment; filename="lockstep.backup"',
    };
    return new RawReply(200, headers, bytes);
  }
}
