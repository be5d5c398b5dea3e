// What is shown of a recorded database and its files. The release answered these same questions, so every value
// can be compared. The clock is stopped, and nothing here changes anything.
import { readdirSync, readFileSync } from 'node:fs';
import { parse as parseCsv } from 'csv-parse/sync';
import { parse as parseToml } from 'smol-toml';
import type { Result } from '../../support/programs.js';
import { agent, answerOf, lockstep, TEST_ADMIN_TOKEN, type Build } from './programs.js';
import { unpackDevice, type Release } from './release.js';

export type Views = Record<string, any>;

export async function get(url: string, path: string, token = TEST_ADMIN_TOKEN): Promise<any> {
  const reply = await fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
  const text = (await reply.text()).replaceAll(url, 'SERVER_URL');
  if (!reply.ok) return { status: reply.status, code: JSON.parse(text).code };
  return reply.headers.get('content-type')?.includes('application/json') ? JSON.parse(text) : text;
}

/** Rows by their kind of record, without the empty cells that most of them are. */
function rowsOf(csv: string): object {
  const kinds: Record<string, object[]> = {};
  for (const { record, ...row } of parseCsv<Record<string, string>>(csv, { columns: true, bom: true }))
    (kinds[record!] ??= []).push(Object.fromEntries(Object.entries(row).filter(([, cell]) => cell !== '')));
  return kinds;
}

/** The fleet's gauges by name and labels. The rest tell of the process, or count events that it adds. */
function gaugesOf(metrics: string): object {
  const samples = metrics.matchAll(/^(lockstep_(?!http_|build_|audit_|webhook_).*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}

/** The digest that each policy file would get now. The one with an open rollout goes by another name. */
async function digestsOf(release: Release, url: string): Promise<object> {
  const policies = readdirSync(release.path('policies')).map((file) => ({
    file,
    text: readFileSync(release.path(`policies/${file}`), 'utf8').replaceAll('finance', 'strict'),
  }));
  const reply = await fetch(`${url}/v1/plans`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TEST_ADMIN_TOKEN}`, 'content-type': 'application/json' },
    body: JSON.stringify({ policies }),
  });
  const plan: any = await reply.json();
  return reply.ok ? Object.fromEntries(plan.policies.map(({ name, digest }: any) => [name, digest])) : plan;
}

/** Replies by route. A view's name has a hostname or a position where its route has an id. */
export async function serverViews(release: Release, url: string): Promise<Views> {
  const views: Views = {};
  const view = async (path: string, name = path, shape = (reply: any) => reply) =>
    (views[name] = shape(await get(url, `/v1${path}`)));
  const hostnames = (page: any) => page.items?.map((device: any) => device.hostname) ?? page;

  for (const list of [
    'keys',
    'people',
    'tokens',
    'settings',
    'enrollments',
    'lineup',
    'exceptions',
    'findings',
    'pools',
  ])
    await view(`/${list}`);
  for (const part of ['', '/trend?days=30', '/awaiting']) await view(`/overview${part}`);
  await view('/agent/keys');
  await view('/approvals');
  for (const { id } of (await view('/rollouts')).items) await view(`/rollouts/${id}`);
  await view('/monitors');
  await view('/monitors/legacy');

  views.digests = await digestsOf(release, url);
  await view('/policies');
  for (const name of ['baseline', 'engineering', 'finance', 'legacy', 'design', 'research', 'trial']) {
    await view(`/policies/${name}`);
    await view(`/policies/${name}/revisions`);
  }
  await view('/policies/baseline?revision=2');
  await view('/policies/baseline/diff?from=1&to=4');
  await view('/policies/finance/hardening');
  await view('/policies/baseline/proof?revision=4', undefined, ({ files, ...rest }) => ({
    ...rest,
    files: Object.keys(files).sort(),
  }));

  const [pool] = views['/pools'].items;
  const devices = [
    ...(await view('/devices')).items,
    ...(await view(`/devices?pool=${pool.id}`, '/devices?pool')).items,
  ];
  for (const { id, hostname } of devices) {
    await view(`/devices/${id}`, `/devices/${hostname}`);
    await view(`/devices/${id}/changes`, `/devices/${hostname}/changes`);
  }
  const filters = ['verdict=compliant', 'verdict=non-compliant', 'verdict=unknown', 'lock=domains=broken'];
  filters.push('lock=readPaths=off', 'label=team=engineering', 'policy=baseline', 'q=ASSET');
  for (const filter of [...filters, 'cloned=true', 'retired=true', 'sort=-reported'])
    await view(`/devices?${filter}`, undefined, hostnames);

  const period = 'from=2025-03-01T00:00:00Z&to=2025-03-12T10:00:00Z';
  await view(`/compliance/report?format=json&${period}`, '/compliance/report.json');
  await view(`/compliance/report?format=csv&${period}`, '/compliance/report.csv', rowsOf);
  await view('/compliance/summary?to=2025-03-04T09:30:00Z');
  await view('/compliance/roster');
  // Later events are those of this start of the server.
  const [last] = (await get(url, `/v1/audit/events?order=newest&to=${release.time}`)).items;
  await view(`/audit/chain?last=${last.id}`, '/audit/chain');
  await view('/audit/check', undefined, ({ ok }) => ({ ok }));
  views['/metrics'] = gaugesOf(await get(url, '/metrics'));

  for (const who of ['approver', 'auditor', 'revoked'] as const) {
    const { version: _, ...session } = await get(url, '/v1/session', release.testOnlyTokens[who]);
    views[`/session as ${who}`] = session;
  }
  return views;
}

/** What the programs make of the release's policy files, exports and device, with no server. */
export async function fileViews(release: Release, build: Build, work: string): Promise<Views> {
  const root = unpackDevice(release, work, release.url);
  const onDevice = (line: string, parse: (text: string) => unknown = JSON.parse) =>
    [`lockstep-agent ${line}`, async () => parse((await agent(build, root, line)).stdout)] as const;
  const run = (line: string) => lockstep(build, release.path(''), line);
  const json = (line: string) => [line, () => answerOf(run(`${line} --json`))] as const;
  const codesOf = ({ code, json }: Result) => ({ exit: code, code: json.error.code });
  const refusal = (line: string) => [line, () => run(`${line} --json`).then(codesOf)] as const;
  const rendered = (name: string, target: string, parse = (text: string): unknown => text) =>
    [
      `policy render ${name} --target ${target}`,
      async () => parse((await run(`policy render policies/${name}.yaml --target ${target}`)).stdout),
    ] as const;
  const rootKey = release.json('shown/server.json')['/keys'].root.id;

  const commands = [
    // A policy with no hardening is compared to the byte, and the others key by key.
    ...['claude-code', 'codex', 'srt', 'mobileconfig', 'plist', 'reg'].map((target) =>
      rendered('legacy', target),
    ),
    rendered('engineering', 'claude-code', JSON.parse),
    rendered('engineering', 'codex', parseToml),
    rendered('engineering', 'srt', JSON.parse),
    rendered('finance', 'claude-code', JSON.parse),
    json(`audit verify exports/audit.jsonl --root-key=${rootKey}`),
    json(`evidence verify exports/evidence.jsonl --root-key=${rootKey}`),
    refusal(`audit verify exports/audit.jsonl --root-key=${'A'.repeat(43)}`),
    refusal(`evidence verify exports/evidence.jsonl --root-key=${'A'.repeat(43)}`),
    json('proof verify exports/proof'),
    onDevice('requests --json'),
    onDevice('thread list --json'),
    onDevice('status --format intune'),
    onDevice('status --format jamf', String),
  ];
  return Object.fromEntries(
    await Promise.all(commands.map(async ([name, answer]) => [name, await answer()])),
  );
}
