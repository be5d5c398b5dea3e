// One simulated device: the daemon's loop of poll, verify and report, with memory in place of a disk.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import {
  activityRoutes,
  agentRoutes,
  ApiError,
  exceptionRoutes,
  MAX_REPORTS_PER_CALL,
  type ExceptionRequest,
} from '@lockstep/protocol';
import { REPORT_INTERVAL_MS } from '@lockstep/model';
import {
  considerOffer,
  FEATURES,
  heldLeaseSchema,
  nextNumber,
  signActivity,
  signReport,
  type ActivityBatch,
  type HeldLease,
  type Incident,
  type Offer,
  type Trust,
} from '@lockstep/trust';
import { Backoff } from '../../apps/agent/src/daemon/pacing.js';
import { CALL_TIMEOUT_MS } from '../../apps/agent/src/state/server.js';
import { assess, type Assessed } from './assess.js';
import type { Link } from './link.js';
import type { Profile } from './profile.js';

const POLL_SECONDS = 50;

export type DeviceEvent =
  /** It verified and took a new lease. */
  | { kind: 'leased' }
  /** The server acknowledged its newest report. */
  | { kind: 'reported' }
  /** A call failed, and it will try again. */
  | { kind: 'failed'; error: ApiError };

export class SimulatedDevice {
  /** What it held when it made the newest report that the server acknowledged. */
  reported: { trust: Trust; profile: Profile } | null = null;
  /** Set while the server's last offer stands refused. */
  refusal: Incident | null = null;
  /** How far its clock is ahead. */
  clockOffsetMs = 0;

  private last?: {
    counter: number;
    trust: Trust;
    profile: Profile;
    assessed: Assessed;
    refusal: Incident | null;
    atMs: number;
  };
  private activityCounter = 0;
  private readonly queue: string[] = [];
  private incidents: Incident[] = [];
  private interruption = new AbortController();
  private running: Promise<void> | null = null;
  private stopped = true;

  constructor(
    readonly id: string,
    readonly link: Link,
    public trust: Trust,
    public profile: Profile,
    private readonly tell: (event: DeviceEvent) => void,
  ) {}

  get isRunning(): boolean {
    return !this.stopped;
  }

  /** Follows the server until `stop`. It rejects only on a fault that no retry can mend. */
  run(): Promise<void> {
    this.stopped = false;
    return (this.running ??= this.follow().finally(() => (this.running = null)));
  }

  /** Like closing the lid: it keeps what it holds, and `run` wakes it. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.interruption.abort();
    await this.running?.catch(() => undefined);
  }

  /** Someone edits the machine's files. */
  change(profile: Profile): void {
    this.profile = profile;
    this.interruption.abort();
  }

  /** Asks for an exception, and returns the request's id. */
  async request(wish: Pick<ExceptionRequest, 'kind' | 'value' | 'reason' | 'seconds'>): Promise<string> {
    const request = { ...wish, id: randomUUID(), user: this.profile.account, thread: null };
    const body = { requests: [request], settled: [] };
    const [refused] = (await this.link.call(exceptionRoutes.exchange, { body })).refused;
    if (refused) throw new Error(refused.message);
    return request.id;
  }

  /** Signs and sends one batch of activity. */
  async sendActivity(activity: Pick<ActivityBatch, 'counts' | 'sessions'>): Promise<void> {
    const now = this.now();
    const counter = (this.activityCounter = nextNumber(this.activityCounter, now));
    const sender = { device: this.id, counter, at: now.toISOString() };
    const batch = await signActivity({ ...sender, ...activity, omitted: [] }, this.link.key);
    const { outcome, message } = await this.link.call(activityRoutes.send, { body: { batch } });
    if (outcome === 'refused')
      throw new Error(`The server refused the activity of ${this.link.machine.hostname}: ${message}`);
  }

  private async follow(): Promise<void> {
    const backoff = new Backoff();
    for (let troubled = false; !this.stopped;) {
      const { signal } = (this.interruption = new AbortController());
      let askedMs: number | undefined;
      try {
        // After trouble, learn at once that it is over.
        const again = await this.round(troubled || this.refusal || !this.last ? 0 : POLL_SECONDS, signal);
        troubled = false;
        if (again) {
          backoff.reset();
          continue;
        }
      } catch (error) {
        if (signal.aborted) continue;
        if (!(error instanceof ApiError)) throw error;
        this.tell({ kind: 'failed', error });
        [troubled, askedMs] = [true, error.details.retryAfterMs];
      }
      await delay(backoff.next(askedMs), undefined, { signal }).catch(() => undefined);
    }
  }

  /** Whether to poll again at once. An instant answer that changed nothing would otherwise spin. */
  private async round(waitSeconds: number, signal: AbortSignal): Promise<boolean> {
    if (this.last) await this.report(signal);
    const [before, started] = [this.trust, performance.now()];
    const body = {
      keySet: before.keys.keySet.number,
      lease: this.heldLease(),
      policy: before.grant?.policy ?? null,
      monitored: before.monitored?.policy ?? null,
      features: [...FEATURES],
      waitSeconds,
    };
    const timeoutMs = waitSeconds * 1000 + CALL_TIMEOUT_MS;
    const { offer } = await this.link.call(agentRoutes.poll, { body }, { signal, timeoutMs });
    if (offer) await this.consider(offer);
    else this.refusal = null;
    const advanced = this.trust.stored.latest?.lease !== before.stored.latest?.lease;
    if (advanced) this.tell({ kind: 'leased' });
    await this.report(signal);
    return offer ? advanced : waitSeconds === 0 || performance.now() - started > waitSeconds * 100;
  }

  private async consider(offer: Offer): Promise<void> {
    const now = this.now();
    const { trust, refusal } = await considerOffer(this.trust, offer, this.id, now);
    this.trust = trust;
    if (refusal?.code === this.refusal?.code) return;
    this.refusal = refusal && {
      kind: 'refusal',
      code: refusal.code,
      message: refusal.message,
      at: now.toISOString(),
    };
    if (this.refusal) this.incidents = [...this.incidents.slice(-99), this.refusal];
  }

  /** A report leaves the queue only once it is answered. */
  private async report(signal: AbortSignal): Promise<void> {
    await this.queueIfDue();
    if (!this.last || this.queue.length === 0) return;
    while (this.queue.length > 0) {
      const reports = this.queue.slice(0, MAX_REPORTS_PER_CALL);
      const { results } = await this.link.call(agentRoutes.report, { body: { reports } }, { signal });
      this.queue.splice(0, reports.length);
      const refused = results.find(({ outcome }) => outcome === 'refused');
      if (refused)
        throw new Error(`The server refused a report of ${this.link.machine.hostname}: ${refused.message}`);
    }
    this.reported = this.last;
    this.tell({ kind: 'reported' });
  }

  private async queueIfDue(): Promise<void> {
    const { trust, profile, refusal, last } = this;
    const now = this.now();
    const assessed = assess(profile, trust, now);
    const isSame =
      last?.trust.lease === trust.lease &&
      last.profile === profile &&
      last.assessed === assessed &&
      last.refusal === refusal;
    if (isSame && Math.abs(now.getTime() - last.atMs) < REPORT_INTERVAL_MS) return;

    const [counter, madeAt] = [nextNumber(last?.counter ?? 0, now), now.toISOString()];
    const held = {
      lease: this.heldLease(),
      policy: trust.grant?.policy ?? null,
      refusal,
      incidents: this.incidents.splice(0),
    };
    const sender = { device: this.id, machine: this.link.machine, features: [...FEATURES] };
    this.queue.push(
      await signReport(
        { ...sender, ...held, ...assessed, counter, madeAt, scannedAt: madeAt },
        this.link.key,
      ),
    );
    this.last = { counter, trust, profile, assessed, refusal, atMs: now.getTime() };
  }

  private heldLease(): HeldLease | null {
    return this.trust.lease && heldLeaseSchema.parse(this.trust.lease);
  }

  private now(): Date {
    return new Date(Date.now() + this.clockOffsetMs);
  }
}
