import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { writeAtomic } from '@lockstep/disk';
import type { Root } from '../host/root.js';
import { Watcher } from '../host/watcher.js';
import { loadHandlers } from '../round/requests.js';
import { readIdentity } from '../state/identity.js';
import { activityWaits, keepSpoolFolders, SPOOL } from '../state/spool/folders.js';
import { listWaiting } from '../state/spool/inbox.js';
import { serve } from '../state/spool/take.js';
import type { ActivityWatch } from './activity-watch.js';
import { SerialTask } from './pacing.js';

/** For a change that neither a watch nor a poll shows. */
const RECHECK_MS = 30_000;
/** Between passes, so that a flood cannot take the daemon's whole time. */
const REST_MS = 50;

/** The daemon's side of the spool. One account's slow request keeps no other account waiting. */
export class SpoolWatch {
  private readonly watcher = new Watcher(() => this.pass.request());
  private readonly timer = setInterval(() => this.pass.request(), RECHECK_MS);
  private readonly serving = new Map<number, Promise<void>>();
  private readonly pass: SerialTask;
  private activity: ActivityWatch | undefined;
  private stopped = false;

  constructor(
    private readonly root: Root,
    private readonly onError: (error: unknown) => void,
  ) {
    this.pass = new SerialTask(() => this.takeWaiting(), onError);
    try {
      keepSpoolFolders(root);
      writeAtomic(root.entry(SPOOL.daemon), `${process.pid}\n`, 0o644);
    } catch (error) {
      onError(error);
    }
    this.pass.request();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await this.pass.idle();
    this.watcher.close();
    await Promise.all([...this.serving.values(), this.activity?.stop()]);
    rmSync(this.root.entry(SPOOL.daemon), { force: true });
  }

  private async takeWaiting(): Promise<void> {
    if (this.stopped) return;
    // Throws after an uninstall, so that the folders are not made again.
    readIdentity(this.root);
    keepSpoolFolders(this.root);
    this.watcher.watch([SPOOL.requests, SPOOL.activity].map((folder) => join(this.root.host(folder), '*')));
    for (const [uid, requests] of await listWaiting(this.root)) {
      if (this.serving.has(uid)) continue;
      const served = serve(this.root, uid, requests, loadHandlers).then(
        () => this.pass.request(),
        this.onError,
      );
      this.serving.set(
        uid,
        served.finally(() => this.serving.delete(uid)),
      );
    }
    if (activityWaits(this.root)) {
      this.activity ??= new (await import('./activity-watch.js')).ActivityWatch(this.root, this.onError);
      this.activity.request();
    }
    await delay(REST_MS);
  }
}
