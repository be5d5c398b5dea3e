import { Injectable } from '@nestjs/common';
import { Log, reasonOf, Recurring } from '../../platform/index.js';
import { ContactRepository } from './contact.repository.js';

const WRITE_EVERY_MS = 15_000;
const BATCH_SIZE = 2000;

/** When each device last called. It is for people to see, and bears on no verdict: a call is no evidence. */
@Injectable()
export class Contacts {
  private readonly unwritten = new Map<string, number>();
  private readonly writes = new Recurring(() => this.write().then(() => WRITE_EVERY_MS));

  constructor(
    private readonly records: ContactRepository,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    this.writes.startAfter(WRITE_EVERY_MS);
  }

  async onApplicationShutdown(): Promise<void> {
    await this.writes.stop();
    await this.write();
  }

  note(device: string): void {
    this.unwritten.set(device, Date.now());
  }

  /** A call to another replica shows once that one has written it. */
  async last(device: string): Promise<Date | null> {
    const noted = this.unwritten.get(device) ?? 0;
    const ms = Math.max(noted, (await this.records.find(device))?.getTime() ?? 0);
    return ms > 0 ? new Date(ms) : null;
  }

  private async write(): Promise<void> {
    const due = [...this.unwritten];
    try {
      for (let batch; (batch = due.splice(0, BATCH_SIZE)).length > 0;) {
        await this.records.put(batch);
        for (const [id, ms] of batch) if (this.unwritten.get(id) === ms) this.unwritten.delete(id);
      }
    } catch (error) {
      this.log.warn({ reason: reasonOf(error) }, 'cannot store when devices last called; trying again later');
    }
  }
}
