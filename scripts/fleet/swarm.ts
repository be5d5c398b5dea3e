// Devices for load. On the wire each acts as a daemon does: it takes a lease, polls again at once, and sends a signed
// report on a second connection. No device waits for another. What they share is checked once, and leases afterwards.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { agentRoutes, VERSION, type Poll, type ResponseOf } from '@lockstep/protocol';
import * as trust from '@lockstep/trust';
import { Backoff } from '../../apps/agent/src/daemon/pacing.js';
import { CALL_TIMEOUT_MS } from '../../apps/agent/src/state/server.js';
import { assess, type Assessed } from './assess.js';
import type { HabitName } from './profile.js';
import { Unanswered, Wire, type Line } from './wire.js';

export const POLL_SECONDS = 50;
/** Half have findings. */
const HABITS: HabitName[] = ['clean', 'extraHosts', 'clean', 'dockerOutside'];
/** How many devices sync or connect at a time while the fleet is set up. */
const SET_UP_AT_ONCE = 500;
/** How many devices act on their leases between two looks at the sockets, so that an arrival is timed promptly. */
const ACTING_AT_ONCE = 16;
const LEASE_FIELD = Buffer.from('"lease":"');

export interface SwarmPlan {
  /** The numbers of its devices in the whole fleet. */
  first: number;
  size: number;
  keys: trust.KeyBundle;
  root: string;
  /** Whether reports carry their states, as a released agent's do. */
  wholeReports: boolean;
}

/** What a server must know of a device. */
export interface Enrolled {
  number: number;
  id: string;
  keyId: string;
  publicKey: trust.PublicKey;
  credential: string;
}

export interface Copy {
  copy: string;
  original: string;
}

export interface Target {
  url: string;
  ca?: string | undefined;
}

/** What became of one device's newest lease. The times are by `clockMs`. */
export interface Outcome {
  id: string;
  leasedAt: number;
  sentAt: number;
  storedAt: number;
  counter: number;
  digest?: string | undefined;
}

export type Retries = Record<Unanswered['why'], number>;

/** The same in every process of one machine. */
export function clockMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

interface Member extends Outcome {
  number: number;
  hostname: string;
  credential: string;
  key: trust.Signer;
  lease: trust.HeldLease | null;
  signedLease: string;
  /** The states that the server has from it. */
  sent: string[];
  line?: Line;
  /** Its open connections that carry no call. */
  free: Wire[];
}

/** An offer but for its lease. It is the same for all devices of one policy. */
interface SharedOffer {
  before: Buffer;
  after: Buffer;
  /** What a device of each habit then reports. */
  assessed: Promise<Assessed[]>;
}

interface Offered {
  lease: string;
  shared: SharedOffer;
  atMs: number;
}

export class Swarm {
  private members: Member[] = [];
  private start!: trust.Trust;
  private wholeReports = false;
  private offers: SharedOffer[] = [];
  private retries: Retries = { overloaded: 0, 'timed out': 0, 'cut off': 0 };
  private readonly acting: (() => void)[] = [];
  private storedCount = 0;
  private allStored: (() => void) | undefined;

  /** The caller makes the devices known to the server. */
  async create({ first, size, keys, root, wholeReports }: SwarmPlan): Promise<Enrolled[]> {
    const start = await trust.startTrust(keys, root);
    if (!start.ok) throw new Error(start.message);
    [this.start, this.wholeReports] = [start.value, wholeReports];
    const numbers = Array.from({ length: size }, (_, index) => first + index);
    await eachOf(numbers, async (number) => {
      const key = await trust.signerFor(await trust.generateKey());
      const [id, credential] = [randomUUID(), trust.newSecret()];
      const news = { lease: null, signedLease: '', counter: 0, leasedAt: 0, sentAt: 0, storedAt: 0 };
      const hostname = `sim-${number}`;
      this.members[number - first] = { number, hostname, id, credential, key, sent: [], free: [], ...news };
    });
    return this.members.map(({ number, id, key, credential }) => {
      return { number, id, keyId: key.id, publicKey: key.publicKey, credential };
    });
  }

  /**
   * The first `count` get a lease, report, and leave. Each of the others takes over what the device `count` places
   * before it holds. The caller does the same in the server's database.
   */
  async sync(target: Target, count: number): Promise<Copy[]> {
    this.aim(target);
    await eachOf(this.members.slice(0, count), async (member) => {
      const offered = await this.poll(member, 0);
      if (!offered) throw new Error(`${member.id} got no first lease.`);
      this.take(member, offered);
      await this.report(member, offered);
      for (const wire of member.free) wire.close();
    });
    this.storedCount = 0;
    return this.members.slice(count).map((member, index) => {
      const { id: original, hostname, lease, counter, sent } = this.members[index % count] as Member;
      Object.assign(member, { hostname, lease, counter, sent });
      return { copy: member.id, original };
    });
  }

  /** Each connects and polls until `disconnect`. Their first polls end evenly over one period, as a real fleet's do. */
  async connect(target: Target): Promise<void> {
    this.aim(target);
    await eachOf(this.members, async (member) => {
      // Only an answer shows that the server has accepted the connection.
      if (await this.poll(member, 0)) throw new Error(`${member.id} got a lease that it was not owed.`);
      void this.follow(member);
    });
  }

  disconnect(): void {
    for (const member of this.members) member.line = undefined;
    Wire.closeAll();
  }

  /** Resolves once every device has had one more report acknowledged. */
  async stored(): Promise<void> {
    if (this.storedCount < this.members.length) await new Promise<void>((go) => (this.allStored = go));
  }

  /**
   * Verifies each device's newest lease, which must name the digest that `digests` has at the device's number modulo
   * their count. Gives what happened since the last call.
   */
  async check(digests: string[]): Promise<{ outcomes: Outcome[]; retries: Retries }> {
    await eachOf(this.members, async ({ id, number, signedLease }) => {
      const checked = await trust.verifyLease(signedLease, this.start.keys.keySet, id);
      if (!checked.ok) throw new Error(checked.message);
      if (checked.value.policy?.digest !== digests[number % digests.length])
        throw new Error(`${id} got a lease for another revision.`);
    });
    const { retries } = this;
    [this.retries, this.offers, this.storedCount] = [{ overloaded: 0, 'timed out': 0, 'cut off': 0 }, [], 0];
    const outcomes = this.members.map(({ id, leasedAt, sentAt, storedAt, counter, lease }) => {
      return { id, leasedAt, sentAt, storedAt, counter, digest: lease?.policy?.digest };
    });
    return { outcomes, retries };
  }

  private aim({ url, ca }: Target): void {
    const { hostname: host, port } = new URL(url);
    const secureContext = ca === undefined ? undefined : createSecureContext({ ca });
    for (const member of this.members) {
      const { number, credential } = member;
      const localAddress = `127.${1 + (number >> 14)}.${(number >> 7) & 127}.${1 + (number & 127)}`;
      const tls = secureContext && { secureContext };
      member.line = { host, port: Number(port), localAddress, credential, tls };
    }
  }

  /** Any failure that an agent would not retry ends the process. */
  private async follow(member: Member): Promise<void> {
    const { line } = member;
    let waitSeconds = 1 + (member.number % POLL_SECONDS);
    await delay(1000 * Math.random());
    for (; member.line === line; waitSeconds = POLL_SECONDS) {
      const offered = await this.poll(member, waitSeconds);
      // An agent looks at its files between two polls. That keeps polls which ended together from returning together.
      await (offered ? this.turn() : delay(100 * Math.random()));
      if (!offered) continue;
      this.take(member, offered);
      void this.report(member, offered);
    }
  }

  private turn(): Promise<void> {
    return new Promise((go) => {
      if (this.acting.push(go) === 1) setImmediate(() => this.act());
    });
  }

  private act(): void {
    for (const go of this.acting.splice(0, ACTING_AT_ONCE)) go();
    if (this.acting.length > 0) setImmediate(() => this.act());
  }

  private poll(member: Member, waitSeconds: number): Promise<Offered | undefined> {
    const { lease } = member;
    const poll: Poll = {
      keySet: this.start.keys.keySet.number,
      lease,
      policy: lease?.policy ?? null,
      monitored: null,
      proofRequest: null,
      features: trust.FEATURES as string[],
      waitSeconds,
    };
    const timeoutMs = waitSeconds * 1000 + CALL_TIMEOUT_MS;
    return this.call(member, agentRoutes.poll.path, poll, timeoutMs, (body) => this.readOffer(member, body));
  }

  /** An offer is parsed and verified whole unless, but for its lease, it has the very bytes of one that was. */
  private readOffer(member: Member, body: Buffer): Offered | undefined {
    const from = body.indexOf(LEASE_FIELD) + LEASE_FIELD.length;
    if (from < LEASE_FIELD.length) return undefined;
    const to = body.indexOf('"', from);
    let shared = this.offers.find(
      ({ before, after }) => before.compare(body, 0, from) === 0 && after.compare(body, to) === 0,
    );
    if (!shared) {
      const { offer } = JSON.parse(body.toString()) as { offer: trust.Offer };
      const [before, after] = [Buffer.from(body.subarray(0, from)), Buffer.from(body.subarray(to))];
      this.offers.push((shared = { before, after, assessed: this.verify(member, offer) }));
    }
    return { lease: body.toString('latin1', from, to), shared, atMs: clockMs() };
  }

  private async verify({ id }: Member, offer: trust.Offer): Promise<Assessed[]> {
    const decision = await trust.considerOffer(this.start, offer, id, new Date());
    if (decision.refusal) throw new Error(decision.refusal.message);
    return HABITS.map((habit) =>
      assess({ platform: 'linux', account: 'dev', habit }, decision.trust, new Date()),
    );
  }

  private take(member: Member, offered: Offered): void {
    const payload = Buffer.from(offered.lease.split('.')[1] ?? '', 'base64url').toString();
    const { keySet, sequence, issuedAt, expiresAt, policy } = JSON.parse(payload) as trust.Lease;
    const lease = { keySet, sequence, issuedAt, expiresAt, policy };
    if (member.lease && trust.compareLeases(lease, member.lease) <= 0) throw new Error('A lease went back.');
    member.lease = lease;
    member.signedLease = offered.lease;
    member.leasedAt = offered.atMs;
  }

  private async report(member: Member, { shared }: Offered): Promise<void> {
    const { id, number, hostname, lease, key, counter: previous } = member;
    const now = new Date();
    const madeAt = now.toISOString();
    const report: trust.NewReport = {
      device: id,
      counter: (member.counter = trust.nextNumber(previous, now)),
      previous,
      madeAt,
      scannedAt: madeAt,
      machine: { hostname, platform: 'linux', agentVersion: VERSION },
      lease,
      policy: lease?.policy ?? null,
      refusal: null,
      incidents: [],
      features: trust.FEATURES as string[],
      ...((await shared.assessed)[number % HABITS.length] as Assessed),
    };
    const { signed, states } = this.wholeReports
      ? { signed: await trust.signReport(report, key), states: new Map<string, string>() }
      : await trust.packReport(report, key);
    const unsent = [...states].filter(([hash]) => !member.sent.includes(hash)).map(([, text]) => text);
    const body = { reports: [signed], states: unsent.length > 0 ? unsent : undefined };
    member.sentAt = clockMs();
    const receipt = await this.call(member, agentRoutes.report.path, body, CALL_TIMEOUT_MS, readReceipt);
    // A report whose first reply was lost is `replayed`. The caller checks the database for each.
    if (!receipt?.results[0] || receipt.results[0].outcome === 'refused')
      throw new Error(`A report was not stored: ${JSON.stringify(receipt)}`);
    member.storedAt = clockMs();
    member.sent = [...states.keys()];
    if (++this.storedCount === this.members.length) this.allStored?.();
  }

  /** Tries again after the waits that a daemon takes. Gives nothing once the swarm has left the server. */
  private async call<T>(
    member: Member,
    path: string,
    body: object,
    timeoutMs: number,
    read: (body: Buffer) => T,
  ): Promise<T | undefined> {
    const { line } = member;
    for (let backoff: Backoff | undefined; line && member.line === line;) {
      let wire = member.free.pop();
      while (wire?.isClosed) wire = member.free.pop();
      wire ??= new Wire(line);
      try {
        const answer = await wire.post(path, body, timeoutMs, read);
        member.free.push(wire);
        return answer;
      } catch (error) {
        if (!(error instanceof Unanswered)) throw error;
        member.free.push(wire);
        if (member.line === line) this.retries[error.why]++;
        await delay((backoff ??= new Backoff()).next(error.retryAfterMs));
      }
    }
    return undefined;
  }
}

function readReceipt(body: Buffer): ResponseOf<typeof agentRoutes.report> {
  return JSON.parse(body.toString()) as ResponseOf<typeof agentRoutes.report>;
}

async function eachOf<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const waiting = items.values();
  const worker = async (): Promise<void> => {
    for (const item of waiting) await work(item);
  };
  await Promise.all(Array.from({ length: SET_UP_AT_ONCE }, worker));
}
