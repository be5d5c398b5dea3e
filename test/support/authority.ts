// A stand-in server on loopback that signs with real keys. Tests use it to start quickly, and to send what
// the real server never would.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Poll } from '@lockstep/protocol';
import type { JsonObject, PolicyContent, PolicyRef } from '@lockstep/model';
import * as trust from '@lockstep/trust';

const newSigner = async () => trust.signerFor(await trust.generateKey());

export function contentOf(settings: JsonObject, name = 'test'): PolicyContent {
  return {
    name,
    extends: null,
    match: {},
    priority: 0,
    hardening: 'none',
    settings,
    additions: [],
    tests: [],
  };
}

export const decodePayload = (jws: string) =>
  JSON.parse(Buffer.from(jws.split('.')[1]!, 'base64url').toString());

/** A report with its states. The signature is not checked. */
function wholeReport(signed: string, states: trust.States): trust.Report {
  const report = trust.withStates(
    { ranAt: [], ...decodePayload(signed), ...trust.unverified(signed) },
    states,
  );
  if (!report.ok) throw new Error(report.message);
  return report.value;
}

export type Authority = Awaited<ReturnType<typeof startAuthority>>;

export async function startAuthority(makeServer: (listener: RequestListener) => Server = createServer) {
  const [root, signer] = [await newSigner(), await newSigner()];
  const keySetOf = (number: number) =>
    trust.signKeySet(
      { number, issuedAt: new Date().toISOString(), keys: [{ key: signer.publicKey, revokedAt: null }] },
      root,
    );
  const keys = { rootChain: [], keySet: await keySetOf(10) };
  const events = new EventEmitter();
  const device = randomUUID();
  const reports: trust.Report[] = [];
  const states = new trust.States();
  const activity: trust.ActivityBatch[] = [];
  let current: { policy: PolicyRef; revision: string } | null = null;
  let sequence = 100;
  let scripted: unknown;

  const leaseOf = (changes: Partial<trust.Lease> & { requires?: string[] } = {}) => ({
    device,
    keySet: 10,
    sequence: ++sequence,
    issuedAt: new Date().toISOString(),
    expiresAt: new Date(Date.now() + trust.LEASE_LIFETIME_MS).toISOString(),
    policy: current?.policy ?? null,
    ...changes,
  });
  const offer = async (changes: Parameters<typeof leaseOf>[0] = {}, by = signer) => ({
    keys,
    lease: await trust.signLease(leaseOf(changes), by),
    revision: current?.revision,
  });

  async function answerPoll(poll: Poll, response: ServerResponse) {
    const upToDate = () => poll.lease && poll.lease.policy?.revision === current?.policy.revision;
    if (!scripted && upToDate() && poll.waitSeconds > 0) {
      await Promise.race([once(events, 'change'), once(response, 'close')]);
    }
    return scripted ?? { offer: upToDate() ? null : await offer() };
  }

  async function answer(path: string, body: any, response: ServerResponse) {
    if (path.endsWith('/keys')) return keys;
    if (path.endsWith('/poll')) return answerPoll(body, response);
    if (path.endsWith('/activity')) {
      activity.push(decodePayload(body.batch));
      events.emit('activity');
      return { outcome: 'stored' };
    }
    if (!path.endsWith('/reports')) return { device };
    for (const text of body.states ?? []) states.add(text);
    const named: string[] = body.reports.flatMap(trust.statesNamedBy);
    const missing = named.filter((hash) => states.textOf(hash) === undefined);
    if (missing.length > 0) return { missing, results: [] };
    reports.push(...body.reports.map((signed: string) => wholeReport(signed, states)));
    events.emit('report');
    return { missing, results: body.reports.map(() => ({ outcome: 'stored' })) };
  }

  const server = makeServer((request, response) => {
    void (request.method === 'POST' ? json(request) : Promise.resolve(null))
      .then((body) => answer(request.url!, body, response))
      .then((reply) => response.end(JSON.stringify(reply)))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  async function publishContent(content: PolicyContent) {
    const revision = (current?.policy.revision ?? 0) + 1;
    const signed = await trust.signRevision(
      { revision, author: 'admin', createdAt: new Date().toISOString(), content },
      signer,
    );
    current = { policy: { name: content.name, revision, digest: trust.digestOf(content) }, revision: signed };
    events.emit('change');
    return current.policy;
  }

  return {
    url: `http://127.0.0.1:${port}`,
    port,
    token: trust.newEnrollmentToken(root.id),
    signer,
    reports,
    /** Each batch that arrived. */
    activity,
    keySetOf,
    offer,
    publishContent,
    /** Publishes settings as they are, with no hardening. */
    publish: (settings: JsonObject) => publishContent(contentOf(settings)),
    /** Answers every poll with `reply`, or as usual again when it is undefined. */
    script(reply: unknown) {
      scripted = reply;
      events.emit('change');
    },
    async reportWhere(matches: (report: trust.Report) => boolean) {
      while (!reports.some(matches)) await once(events, 'report');
      return reports.find(matches)!;
    },
    async activityWhere(matches: (batch: trust.ActivityBatch) => boolean) {
      while (!activity.some(matches)) await once(events, 'activity');
      return activity.find(matches)!;
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
    resume: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  };
}
