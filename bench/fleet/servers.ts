// What a simulated fleet is run against: replicas of one build of Lockstep, or the bare server.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { policyRefSchema, type PolicyRef } from '@lockstep/model';
import { compilePolicies } from '@lockstep/policy';
import { agentRoutes, Client, enrollmentRoutes, policyRoutes, type Connection } from '@lockstep/protocol';
import { rootOfToken, sha256Hex } from '@lockstep/trust';
import { transformSync } from 'esbuild';
import * as z from 'zod';
import type { Copy, Enrolled, Outcome, SwarmPlan, Target } from '../../scripts/fleet/swarm.js';
import { sql, type Postgres } from '../../test/support/postgres.js';
import { startServer, type ServerOptions, type TestServer } from '../../test/support/server.js';
import type { BareServer } from './bare-server.js';
import { labelsOf, POLICY_NAMES, policyFiles } from './company.js';
import { Remote } from './remote.js';

export interface Servers {
  pids: { servers: number[]; database: number[] };
  targets: Target[];
  plan: Omit<SwarmPlan, 'first' | 'size'>;
  /** For an administrator's calls. The bare server takes none. */
  admin?: Connection;
  enrol(devices: Enrolled[]): Promise<void>;
  /** Does what comes before a publish. The function that it gives makes the publish. */
  prepare(revision: number): Promise<() => Promise<PolicyRef[]>>;
  /** Throws unless these devices' reports are stored. */
  checkStored(outcomes: Outcome[]): Promise<void>;
  /** Gives each copy what is stored of its original's first report. */
  copy(copies: Copy[]): Promise<void>;
  stop(): Promise<void>;
}

export interface Build {
  /** The folder of a release. Left out, it is this checkout. */
  release?: string;
  replicas?: number;
  /** A folder for each replica's processor profile. */
  profile?: string | undefined;
}

/** With only those fields of the reply that every release gives. */
const PUBLISH = { ...policyRoutes.publish, response: z.object({ policies: z.array(policyRefSchema) }) };
/** `devices`, and each table with rows of single devices. It leaves out the columns that PostgreSQL fills. */
const DEVICES_TABLES = `SELECT table_name AS name, json_agg(column_name) FILTER (WHERE column_name <> 'device_id'
    AND is_identity = 'NO' AND is_generated = 'NEVER' AND coalesce(column_default, '') NOT LIKE 'nextval%') AS columns
  FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
  WHERE table_schema = 'public' AND table_type = 'BASE TABLE'
  GROUP BY 1 HAVING table_name = 'devices' OR bool_or(column_name = 'device_id')`;
const OWN_COLUMNS = ['id', 'key_id', 'public_key', 'credential_hash', 'labels'];

/** Node's option that preloads `profiler.ts`. It is compiled here, so that no loader runs in the server. */
function profilerOption(): string {
  const { code } = transformSync(readFileSync(new URL('profiler.ts', import.meta.url)), { loader: 'ts' });
  return `--import=data:text/javascript;base64,${Buffer.from(code).toString('base64')}`;
}

export class Replicas implements Servers {
  private ca: string | undefined;

  private constructor(
    private readonly postgres: Postgres,
    private readonly databaseUrl: string,
    readonly all: [TestServer, ...TestServer[]],
    readonly plan: Servers['plan'],
    private readonly profiles: boolean,
  ) {}

  static async start(postgres: Postgres, { release, replicas = 1, profile }: Build): Promise<Replicas> {
    const databaseUrl = await postgres.createDatabase();
    const env = profile ? { NODE_OPTIONS: profilerOption(), PROFILE_FOLDER: resolve(profile) } : {};
    const options: ServerOptions = { databaseUrl, build: release, env };
    const first = await startServer(options);
    const others = await Promise.all(Array.from({ length: replicas - 1 }, () => startServer(options)));
    const { token } = await first.client.call(enrollmentRoutes.create, { body: {} });
    const keys = await first.client.call(agentRoutes.keys, {});
    const plan = { keys, root: rootOfToken(token) ?? '', wholeReports: release !== undefined };
    return new Replicas(postgres, databaseUrl, [first, ...others], plan, profile !== undefined);
  }

  get pids(): Servers['pids'] {
    return { servers: this.all.map(({ running }) => running.child.pid ?? 0), database: [this.postgres.pid] };
  }

  get targets(): Target[] {
    const { ca } = this;
    return this.all.map(({ url }) => ({ url: ca ? url.replace('http:', 'https:') : url, ca }));
  }

  get admin(): Connection {
    return { ...(this.targets[0] as Target), token: this.all[0].token };
  }

  /** Starts every replica afresh, with TLS if there is a certificate. */
  async restart(tls?: { cert: string; key: string }): Promise<void> {
    this.ca = tls && readFileSync(tls.cert, 'utf8');
    for (const server of this.all)
      await server.restart({ LOCKSTEP_TLS_CERT: tls?.cert, LOCKSTEP_TLS_KEY: tls?.key });
  }

  /** Through SQL: enrolment is not what is measured, and one token's uses are spent one at a time. */
  async enrol(devices: Enrolled[]): Promise<void> {
    const rows = devices.map(({ number, id, keyId, publicKey, credential }) => {
      return { id, kid: keyId, key: publicKey, hash: sha256Hex(credential), labels: labelsOf(number) };
    });
    await sql(
      this.databaseUrl,
      `INSERT INTO devices (id, key_id, public_key, credential_hash, credential_counter, enrollment_id, labels, hostname,
         platform, agent_version, enrolled_at)
       SELECT id, kid, key, hash, 1, (SELECT id FROM enrollments), labels, 'sim', 'linux', '', now()
       FROM json_to_recordset($1) given (id uuid, kid text, key json, hash text, labels jsonb)`,
      [JSON.stringify(rows)],
    );
    await sql(this.databaseUrl, 'ANALYZE');
  }

  prepare(revision: number): Promise<() => Promise<PolicyRef[]>> {
    // The first revision belongs to the set-up.
    if (this.profiles && revision === 2) for (const { running } of this.all) running.child.kill('SIGUSR2');
    const [client, body] = [new Client(this.admin), { policies: policyFiles(revision) }];
    return Promise.resolve(async () => (await client.call(PUBLISH, { body })).policies);
  }

  async checkStored(outcomes: Outcome[]): Promise<void> {
    const [{ count }] = (await sql(
      this.databaseUrl,
      `SELECT count(*)::integer FROM json_to_recordset($1) sent (id uuid, counter bigint, digest text)
         JOIN devices USING (id) JOIN device_states state ON state.device_id = id
         JOIN reports ON reports.device_id = id AND reports.counter = sent.counter
       WHERE report_counter = sent.counter AND state.reported -> 'policy' ->> 'digest' = sent.digest`,
      [JSON.stringify(outcomes)],
    )) as [{ count: number }];
    if (count !== outcomes.length) throw new Error(`Of ${outcomes.length} reports, ${count} are stored.`);
  }

  async copy(copies: Copy[]): Promise<void> {
    const tables = (await sql(this.databaseUrl, DEVICES_TABLES)) as { name: string; columns: string[] }[];
    const given = 'json_to_recordset($1) given (copy uuid, original uuid)';
    const statements = tables.map(({ name, columns }) => {
      const copied = columns.filter((column) => name !== 'devices' || !OWN_COLUMNS.includes(column));
      const [names, values] = ['', 'own.'].map((table) => copied.map((each) => `${table}"${each}"`).join());
      return name === 'devices'
        ? `UPDATE devices SET (${names}) = (${values}) FROM ${given}, devices own
           WHERE devices.id = given.copy AND own.id = original`
        : `INSERT INTO ${name} (device_id, ${names}) SELECT given.copy, ${values}
           FROM ${given} JOIN ${name} own ON device_id = original ON CONFLICT DO NOTHING`;
    });
    for (const statement of statements) await sql(this.databaseUrl, statement, [JSON.stringify(copies)]);
    await sql(this.databaseUrl, 'VACUUM ANALYZE');
  }

  /** How many devices have a poll open, by the replicas' own metrics. */
  async waitingDevices(): Promise<number> {
    const counts = this.all.map(async ({ url, token }) => {
      const reply = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
      return Number(/^lockstep_waiting_devices (\d+)/m.exec(await reply.text())?.[1]);
    });
    return (await Promise.all(counts)).reduce((sum, count) => sum + count);
  }

  /** What the replicas logged as a warning or an error. */
  troubles(): string[] {
    return this.all.flatMap(({ running }) => running.output().match(/^\{"level":"(warn|error)".*/gm) ?? []);
  }

  async stop(): Promise<void> {
    await Promise.all(this.all.map((server) => server.stop().then(() => server.remove())));
  }
}

export async function startBare(): Promise<Servers> {
  const bare = new Remote<BareServer>('./bare-server.ts');
  const { url, keys, root } = await bare.call('listen');
  return {
    pids: { servers: [bare.pid], database: [] },
    targets: [{ url }],
    plan: { keys, root, wholeReports: false },
    enrol: (devices) =>
      bare.call(
        'enrol',
        devices.map(({ id, credential, number }) => {
          return { id, credential, policy: POLICY_NAMES[number % POLICY_NAMES.length] ?? '' };
        }),
      ),
    async prepare(revision) {
      const contents = compilePolicies(policyFiles(revision), []).policies.map(({ content }) => content);
      const policies = await bare.call('prepare', revision, contents);
      return () => bare.call('release').then(() => policies);
    },
    checkStored: () => Promise.resolve(),
    copy: () => Promise.resolve(),
    stop: () => Promise.resolve(bare.stop()),
  };
}
