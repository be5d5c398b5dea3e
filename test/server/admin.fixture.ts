import {
  policyRoutes,
  serverRoutes,
  type ApiError,
  type AuditEvent,
  type PolicyUpload,
} from '@lockstep/protocol';
import type { TestServer } from '../support/server.js';

export const DEBUG = { LOCKSTEP_LOG_LEVEL: 'debug' };

/** A policy for the devices labelled `team=NAME`, so that tests which share a server do not meet. */
export function policy(name: string, domain = 'one.example.com', header: object = {}): PolicyUpload {
  const settings = { sandbox: { enabled: true, network: { allowedDomains: [domain] } } };
  return {
    file: `${name}.json`,
    text: JSON.stringify({ name, match: { team: name }, ...header, settings }, null, 2),
  };
}

export async function publish(server: TestServer, ...policies: PolicyUpload[]) {
  return (await server.client.call(policyRoutes.publish, { body: { policies } })).policies;
}

export const history = (server: TestServer, name: string) =>
  server.client.call(policyRoutes.history, { params: { name } });

export async function auditOf(server: TestServer, subject?: string) {
  const events: AuditEvent[] = [];
  let cursor: string | undefined;
  do {
    const page = await server.client.call(serverRoutes.audit, { query: { cursor, limit: 50 } });
    events.push(...page.items);
    cursor = page.next ?? undefined;
  } while (cursor);
  return events.filter((event) => subject === undefined || event.subject === subject);
}

export const actionsOn = async (server: TestServer, subject: string) =>
  (await auditOf(server, subject)).map(({ action }) => action);

/** `ok`, or the reply's status and code. */
export const outcome = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    (error: ApiError) => `${error.details?.status} ${error.code ?? error.message}`,
  );

export const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
