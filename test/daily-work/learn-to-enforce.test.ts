// From learning to an approved exception, in one session of the real client with the daemon running. The server runs
// outside the scratch machine, which reaches it through a socket.
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import type { ActivityRow } from '@lockstep/model';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { NODE, TOOLS } from '../clients/enrolled.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { CHECKOUT, scratch } from '../support/programs.js';
import { ADMIN_TOKEN, startServer } from '../support/server.js';
import { workDay, type Result } from './day.js';

const POLICY = `name: web
helpContact: the platform desk
learn: true
settings:
  sandbox:
    enabled: true
    failIfUnavailable: true
    network:
      allowManagedDomainsOnly: true
      allowedDomains: [git.example.com]
      deniedDomains: [denied.example.org]
    filesystem:
      allowManagedReadPathsOnly: true
      denyRead: [~/secrets]
`;
const HOSTS = ['docs.example.org', 'api.example.net', 'third.example.com', 'denied.example.org'] as const;
const [DOCS, API, THIRD, DENIED] = HOSTS;

const SERVER = 'http://127.0.0.1:8080';

const fetchFrom = (...hosts: string[]) =>
  hosts.map((host) => `curl -s http://${host}/canary-path?key=canary-query -H 'x: canary-line'`).join('; ');
/** Repeats a command in the own terminal until its output has the text. */
const untilSays = (command: string, text: string) =>
  `for try in $(seq 150); do ${command} | grep -qF '${text}' && break; sleep 0.1; done`;
const ACTIVITY = `curl -s -H 'authorization: Bearer ${ADMIN_TOKEN}' ${SERVER}/v1/activity`;
const listed = (...hosts: string[]) =>
  [...hosts.map((host) => untilSays(ACTIVITY, host)), 'lockstep activity list --json'].join('\n');
const installed = (host: string) => untilSays('cat /etc/claude-code/managed-settings.d/*.json', host);
/** The client takes a changed managed file a moment later. */
const reloaded = (host: string) => untilSays(`curl -s http://${host}/`, 'reached');
const idOfPending = `${NODE} -p 'JSON.parse(fs.readFileSync(0))[0].id'`;

const REQUEST = `lockstep-agent request domain ${THIRD}:80 --reason "WHY" --for 7d`;

const steps = {
  learning: { work: `${fetchFrom(DOCS, API, DENIED)}; sh ~/read-secret`, after: listed(DOCS, API, DENIED) },
  review: {
    work: 'lockstep-agent status --json',
    after: `sed /^learn:/d ~/web.yaml >~/strict.yaml; lockstep policy plan ~/strict.yaml`,
  },
  enforced: {
    before: `lockstep policy suggest web --write ~/web.yaml; sed -i /^learn:/d ~/web.yaml
      lockstep policy publish ~/web.yaml; ${installed(API)}`,
    work: `${reloaded(API)}; ${fetchFrom(DOCS, API)}`,
    after: 'lockstep-agent status --json',
  },
  third: { work: fetchFrom(THIRD), after: listed(THIRD) },
  requested: {
    work: REQUEST,
    after: `lockstep exceptions approve $(lockstep exceptions list --json | ${idOfPending})
      ${installed(THIRD)}`,
  },
  reached: { work: `${reloaded(THIRD)}; ${fetchFrom(THIRD)}`, after: 'lockstep-agent activity --json' },
  kept: {
    work: 'true',
    after: 'grep -rahoE "canary-[a-z]+|third.example.com" /var/lib/lockstep ~/daemon.log | sort -u',
  },
};

const link = scratch();
const databaseUrl = await migratedDatabase();
const server = await startServer({ databaseUrl });
let wire = '';
const relay = createServer((socket) => {
  const onward = connect(Number(new URL(server.url).port), '127.0.0.1');
  socket.on('data', (chunk) => (wire += chunk));
  for (const [from, to] of [
    [socket, onward],
    [onward, socket],
  ] as const)
    from.on('error', () => to.destroy()).pipe(to);
});
let day: Record<keyof typeof steps, Result>;

beforeAll(async () => {
  chmodSync(link.path, 0o755);
  await once(relay.listen({ path: join(link.path, 'server'), writableAll: true }), 'listening');
  const cli = `LOCKSTEP_URL=${SERVER} LOCKSTEP_TOKEN=${server.token} exec ${NODE} ${TOOLS}/dist/apps/cli/main.cjs`;
  day = await workDay('client', {
    state: [],
    hosts: [...HOSTS],
    servers: [join(import.meta.dirname, 'any-site.mjs')],
    mounts: {
      '/opt/link': link.path,
      [`${TOOLS}/dist/apps/cli`]: join(CHECKOUT, 'dist/apps/cli'),
      [`${TOOLS}/dist/package.json`]: join(CHECKOUT, 'dist/package.json'),
    },
    files: [
      { path: `${TOOLS}/bin/lockstep`, content: `#!/bin/sh\n${cli} "$@"\n`, mode: 0o755 },
      { path: '~/web.yaml', content: POLICY },
      { path: '~/read-secret', content: 'cat ~/secrets/key ~/notes' },
      { path: '~/notes', content: 'plain-file' },
      { path: '~/secrets/key', content: 'secret-file' },
    ],
    setUp: `lockstep policy publish web.yaml
      token=$(lockstep enrollment create --json | ${NODE} -p 'JSON.parse(fs.readFileSync(0)).token')
      lockstep-agent enroll --server ${SERVER} --token "$token"
      lockstep-agent daemon >daemon.log 2>&1 &`,
    steps,
  });
});

afterAll(async () => {
  relay.close();
  await server.remove();
  link.remove();
});

const rowsOf = (json: string): string[] =>
  JSON.parse(json)
    .map(({ kind, target, outcome, devices, users }: ActivityRow) =>
      [kind, target, outcome, devices, users].join(' '),
    )
    .sort();
const locksOf = (text: string) => JSON.parse(text.slice(text.indexOf('{'))).locks;

test('while the policy learns, unlisted hosts answer and are listed, and denied hosts and paths stay closed', () => {
  const { output, after } = day.learning;
  expect(output.match(/reached \S+/g)).toEqual([`reached ${DOCS}`, `reached ${API}`]);
  expect(output).toContain('plain-file');
  expect(output).not.toContain('secret-file');
  expect(rowsOf(after)).toEqual([
    `connect ${API}:80 would-block 1 1`,
    `connect ${DENIED}:80 blocked 1 1`,
    `connect ${DOCS}:80 would-block 1 1`,
  ]);
  expect(locksOf(day.review.stdout)).toMatchObject({
    domains: { state: 'off' },
    readPaths: { state: 'held' },
  });
});

test('a plan that only stops learning names the hosts that it would have blocked', () => {
  for (const host of [DOCS, API]) expect(day.review.after).toContain(host);
});

test('with the suggestion taken and enforced, both hosts still answer', () => {
  expect(day.enforced.output.match(/reached \S+/g)).toEqual([`reached ${DOCS}`, `reached ${API}`]);
  expect(locksOf(day.enforced.after).domains.state).toBe('held');
});

test('a third host is blocked, advised on and listed, and answers once the advised request is approved', () => {
  expect(day.third.output).not.toContain('reached');
  const [advice, ...more] = day.third.advice;
  for (const part of ['The policy web blocked', 'the platform desk', 'way round', REQUEST])
    expect(advice).toContain(part);
  expect(more).toEqual([]);
  expect(rowsOf(day.third.after)).toContain(`connect ${THIRD}:80 blocked 1 1`);
  expect(day.reached.output).toContain(`reached ${THIRD}`);
  expect(rowsOf(day.reached.after)).toEqual(rowsOf(day.third.after));
});

test('the host is on the device, the wire and the database, and no path, command line or output is', async () => {
  const [{ stored }] = await sql(databaseUrl, `SELECT database_to_xml(true, false, '') AS stored`);
  const signed = (wire.match(/(?<=\.)eyJ[\w-]+/g) ?? []).map((part) => Buffer.from(part, 'base64url')).join();
  for (const text of [day.kept.after, signed, wire, stored]) {
    expect(text).toContain(THIRD);
    expect(text).not.toMatch(/canary-(path|query|line|output)/);
  }
});
