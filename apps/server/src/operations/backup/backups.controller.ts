import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { backupRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { ServerConfig } from '../../platform/config/server-config.js';
import { Database } from '../../platform/database/database.js';
import { RawReply } from '../../platform/http/raw-reply.js';
import { Serves, type Call } from '../../platform/http/serves.js';
import { MasterKeys } from '../../keys/master-key.js';
import { Log } from '../../platform/log.js';
import { writeBackup } from './snapshot.js';

/** A reader that stalls would otherwise keep its snapshot, and a connection, for ever. */
const LONGEST_MS = 6 * 3_600_000;

@Controller()
export class BackupsController {
  private readonly keys: MasterKeys;

  constructor(
    private readonly config: ServerConfig,
    private readonly database: Database,
    private readonly log: Log,
  ) {
    this.keys = new MasterKeys(config);
  }

  @Serves(backupRoutes.take)
  async take({ caller }: Call<typeof backupRoutes.take>): Promise<RawReply> {
    const body = this.database.kind === 'embedded' ? await this.spooled(caller) : this.streamed(caller);
    const headers = {
      'content-type': 'application/gzip',
      'content-disposition': 'attachment; filename="lockstep.backup"',
    };
    return new RawReply(200, headers, body);
  }

  private streamed(actor: string): Readable {
    const bytes = new PassThrough({ signal: AbortSignal.timeout(LONGEST_MS) });
    writeBackup(this.database, this.keys, actor, bytes).catch((error: Error) => {
      this.log.error(error, 'a backup failed');
      bytes.destroy(error);
    });
    return bytes;
  }

  /** Through a file with no name: the embedded database has one connection, which must not wait for a reader. */
  private async spooled(actor: string): Promise<Readable> {
    const path = join(this.config.dataDir, `.backup-${randomUUID()}`);
    const out = createWriteStream(path, { fd: openSync(path, 'wx', 0o600) });
    const back = createReadStream(path, { fd: openSync(path, 'r') });
    rmSync(path);
    try {
      await writeBackup(this.database, this.keys, actor, out);
      return back;
    } catch (error) {
      out.destroy();
      back.destroy();
      throw error;
    }
  }
}
