// A device that speaks the real protocol with its own key, and judges offers as the agent does.
import { agentRoutes, Client, enrollmentRoutes, type Poll } from '@lockstep/protocol';
import { mapLocks, type Labels } from '@lockstep/model';
import {
  considerOffer,
  FEATURES,
  generateKey,
  newSecret,
  packReport,
  rootOfToken,
  sha256Hex,
  signDeviceProof,
  signerFor,
  signReport,
  startTrust,
  type Machine,
  type Report,
  type Signer,
  type Trust,
} from '@lockstep/trust';
import type { TestServer } from '../support/server.js';

export const HELD = mapLocks(() => ({ state: 'held', basis: 'enforced', reason: 'closed' }) as const);

export class TestDevice {
  id = '';
  credential = newSecret();
  trust!: Trust;
  private counter = 0;

  constructor(
    public server: TestServer,
    readonly key: Signer,
    readonly machine: Machine,
  ) {}

  static async create(server: TestServer, hostname = 'laptop') {
    return new TestDevice(server, await signerFor(await generateKey()), {
      hostname,
      platform: 'linux',
      agentVersion: '1.0.0',
    });
  }

  get client() {
    return new Client({ url: this.server.url, token: this.credential });
  }

  proof(token: string | null) {
    const hashes = { tokenHash: token && sha256Hex(token), credentialHash: sha256Hex(this.credential) };
    return signDeviceProof({ ...hashes, counter: ++this.counter, machine: this.machine }, this.key);
  }

  async enroll(token: string) {
    const body = { token, proof: await this.proof(token) };
    this.id = (await this.client.call(agentRoutes.enroll, { body })).device;
    const trust = await startTrust(await this.client.call(agentRoutes.keys, {}), rootOfToken(token)!);
    if (!trust.ok) throw new Error(trust.message);
    this.trust = trust.value;
    return this;
  }

  /** Polls without taking the offer. */
  async ask(overrides: Partial<Poll> = {}) {
    const { keys, lease, grant } = this.trust;
    const body = {
      keySet: keys.keySet.number,
      lease,
      policy: grant?.policy ?? null,
      waitSeconds: 0,
      ...overrides,
    };
    return (await this.client.call(agentRoutes.poll, { body })).offer;
  }

  /** Polls, and fails if the offer is one that an agent would refuse. */
  async sync(waitSeconds = 0) {
    const offer = await this.ask({ waitSeconds });
    if (!offer) return null;
    const { trust, refusal } = await considerOffer(this.trust, offer, this.id, new Date());
    if (refusal) throw new Error(refusal.message);
    this.trust = trust;
    return { ...trust.lease!, offer };
  }

  /** Starts a long poll and returns once the server has parked it. Needs the `debug` log level. */
  async park() {
    const { running } = this.server;
    const line = `"device":"${this.id}","msg":"parked"`;
    const times = running.output().split(line).length;
    const answer = this.sync(55);
    answer.catch(() => {});
    await running.prints(new RegExp(`${line}(?:[^]*?${line}){${times - 1}}`));
    return { answer };
  }

  /** A report that carries all its parts, as a released agent's does. */
  sign(overrides: Partial<Report> = {}) {
    return signReport(this.next(overrides), this.key);
  }

  /** A report that names its states. */
  pack(overrides: Partial<Report> = {}) {
    return packReport(this.next(overrides), this.key);
  }

  private next(overrides: Partial<Report>) {
    const now = new Date().toISOString();
    const report = {
      device: this.id,
      counter: ++this.counter,
      madeAt: now,
      scannedAt: now,
      machine: this.machine,
      lease: this.trust.lease,
      policy: this.trust.grant?.policy ?? null,
      installedHash: sha256Hex('installed'),
      refusal: null,
      incidents: [],
      locks: HELD,
      findings: [],
      features: [...FEATURES],
    };
    return { ...report, ...overrides };
  }

  async send(...reports: string[]) {
    const { results } = await this.client.call(agentRoutes.report, { body: { reports } });
    return results.map(({ outcome }) => outcome);
  }

  async report(overrides: Partial<Report> = {}) {
    const [outcome] = await this.send(await this.sign(overrides));
    if (outcome !== 'stored') throw new Error(`The report was ${outcome}.`);
  }
}

export async function enrolled(server: TestServer, labels: Labels = {}, hostname?: string) {
  const { token } = await server.client.call(enrollmentRoutes.create, { body: { labels } });
  return (await TestDevice.create(server, hostname)).enroll(token);
}
