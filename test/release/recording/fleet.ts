// Ten days in the life of a small fleet, played with a release's programs on the embedded database.
// It leaves a row in every table that keeps any. Each device is named after the state that it ends in.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../support/programs.js';
import { GITHUB_HOST, startForge } from '../../support/forge.js';
import { runningFrom } from '../harness/clock.js';
import * as programs from '../harness/programs.js';
import {
  answerOf,
  CODEX_FILE,
  MANAGED_FILE,
  newMachine,
  USER_SETTINGS,
  write,
  type Build,
} from '../harness/programs.js';

export interface Fleet {
  /** The stopped server's data folder. */
  dataDir: string;
  /** The address that the devices know. */
  url: string;
  /** The root of the device whose state is kept. */
  device: string;
  /** Some minutes after the last event. */
  endedAt: string;
  /** Still valid at `endedAt`. */
  tokens: { approver: string; auditor: string; enrollment: string; revoked: string };
}

const SERVER_URL = 'http://127.0.0.1:17420';
const OVERRIDES = {
  sandbox: { excludedCommands: ['docker *'], network: { allowedDomains: ['paste.example.org'] } },
};

/** `work` gets the policies as they end up, in policies/, and what the story exports, in exports/. */
export async function playFleet(folder: string, work: string): Promise<Fleet> {
  const forge = await startForge();
  const build: Build = { folder, clock: runningFrom('2025-03-03T09:00:00Z') };
  let dataDir = join(work, 'first-data');
  const serve = () =>
    programs.serve(build, {
      ...forge.env,
      LOCKSTEP_DATA_DIR: dataDir,
      LOCKSTEP_PORT: new URL(SERVER_URL).port,
    });
  let server = await serve();

  const cli = (line: string, token = programs.TEST_ADMIN_TOKEN) =>
    answerOf(
      programs.lockstep(build, work, `${line} --json`, { LOCKSTEP_URL: SERVER_URL, LOCKSTEP_TOKEN: token }),
    );
  const rootOf = (name: string) => join(work, 'machines', name);
  const agent = (name: string, line: string) =>
    answerOf(programs.agent(build, rootOf(name), `${line} --json`));
  const sync = async (...names: string[]) => {
    for (const name of names) await agent(name, 'sync');
  };
  const enroll = async (name: string, token: string, more = '') => {
    newMachine(rootOf(name), name);
    await agent(name, `enroll --server ${SERVER_URL} --token ${token} ${more}`);
  };
  const tokenFor = async (flags: string): Promise<string> =>
    (await cli(`enrollment create --expires 90d ${flags}`)).token;
  const edit = (name: string, from: string, to: string) => {
    const file = join(work, `policies/${name}.yaml`);
    write(file, readFileSync(file, 'utf8').replace(from, to));
  };
  const jumpTo = async (time: string, whileDown?: () => Promise<unknown>) => {
    await server.stop();
    await whileDown?.();
    build.clock = runningFrom(time);
    server = await serve();
  };
  const person = async (name: string, role: string): Promise<string> => {
    const { token } = await cli(`token create --name ${name} --role ${role}`);
    return (await cli('token claim', token)).token;
  };

  try {
    // The first day: policies, people and devices.
    cpSync(join(import.meta.dirname, 'policies'), join(work, 'policies'), { recursive: true });
    write(join(work, 'exports/.keep'), '');
    write(join(work, 'trial.yaml'), 'match: { team: trial }\nsettings: { sandbox: { enabled: true } }\n');
    await cli('policy publish policies trial.yaml');
    await cli('policy delete trial');
    const author = await person('author', 'author');
    const approver = await person('approver', 'approver');
    const auditor = await person('auditor', 'auditor');
    const revoked = await person('leaver', 'author');
    await cli('people remove leaver');

    const enrollment = await tokenFor('--uses 50');
    const engineering = await tokenFor('--uses 5 --label team=engineering');
    const legacy = await tokenFor('--uses 5 --label team=legacy');
    await enroll('steady', engineering);
    write(join(rootOf('codex-broken'), CODEX_FILE), '# Another tool wrote this.\n');
    await enroll('codex-broken', engineering);
    await enroll('overridden', legacy);
    await enroll('exempt', await tokenFor('--label team=design'));
    await enroll('staged', await tokenFor('--label team=finance'));
    for (const name of ['silent', 'revoked', 'retired', 'cloned', 'fast-clock', 'relabelled'])
      await enroll(name, enrollment);
    await cli('devices set steady --owner owner@example.com --serial ASSET-1');
    await cli(`enrollment revoke ${(await cli('enrollment create')).id}`);

    // The second day: the server is restored from a backup, and its keys change.
    await cli('backup --out first.backup');
    await jumpTo('2025-03-04T09:00:00Z', () => {
      dataDir = join(work, 'data');
      return answerOf(
        programs.lockstep(build, work, 'restore first.backup --json', { LOCKSTEP_DATA_DIR: dataDir }),
      );
    });
    await cli('policy publish policies');
    const stolen = (await cli('keys list')).keys.find((key: any) => key.state === 'active').id;
    await cli(`keys revoke ${stolen}`);
    await cli('keys rotate --root');
    await cli('keys export-root --out exports/TEST-ONLY-root-key.json');
    edit('baseline', '[git.example.com]', '[git.example.com, wiki.example.com]');
    await cli('policy publish policies', author);
    await cli('policy rollback baseline 1', author);
    edit('baseline', 'wiki.example.com', 'docs.example.com');
    await cli('prove policies/baseline.yaml --out exports/proof');
    await cli('policy publish policies --proof exports/proof', author);
    write(join(rootOf('overridden'), USER_SETTINGS), OVERRIDES);
    write(join(rootOf('steady'), MANAGED_FILE), '{}');
    await sync('steady', 'overridden', 'codex-broken');
    await cli('devices revoke revoked');
    await cli('devices retire retired');

    // Later that day, a device reports while the server is down, so its report arrives late.
    await jumpTo('2025-03-04T11:00:00Z', async () => {
      build.clock = runningFrom('2025-03-04T10:00:00Z');
      rmSync(join(rootOf('overridden'), USER_SETTINGS));
      await programs.agent(build, rootOf('overridden'), 'sync');
    });
    await sync('overridden');
    const ask = async (request: string): Promise<string> => {
      const { id } = await agent('steady', `request ${request} --reason "for a test"`);
      await sync('steady');
      return id;
    };
    await cli(`exceptions approve ${await ask('domain brief.example.com --for 1h')}`, approver);
    await cli(`exceptions deny ${await ask('command "docker *"')} --comment "not this"`, approver);
    const withdrawn = await ask('read ~/.kube/config');
    await cli(`exceptions approve ${withdrawn}`, approver);
    await sync('steady');
    await cli(`exceptions revoke ${withdrawn}`, approver);

    // The last day: what is under way when the release is replaced.
    await jumpTo('2025-03-12T09:00:00Z');
    const project = join(rootOf('steady'), 'home/dev/app');
    await run('git', ['init', '--template=', '--initial-branch=fix', project]);
    await run('git', ['-C', project, 'remote', 'add', 'origin', `https://${GITHUB_HOST}/acme/app.git`]);
    forge.open('acme/app', 'fix');
    await agent('steady', 'thread add --project /home/dev/app --branch fix');
    await cli(
      `exceptions approve ${await ask('domain api.example.com --for 30d')} --comment agreed`,
      approver,
    );
    await ask('domain waiting.example.com');
    await sync('steady');
    await agent('steady', 'prove');

    edit('finance', '[~/.aws]', '[~/.aws, ~/.azure]');
    await cli('policy publish policies/finance.yaml --stages 50,100', author);
    await cli('rollout abort finance', author);
    await cli('policy publish policies/finance.yaml --stages 50,100 --soak 7d', author);
    write(
      join(work, 'tighter/legacy.yaml'),
      readFileSync(join(work, 'policies/legacy.yaml'), 'utf8').replace(
        'hardening: none',
        'hardening: standard',
      ),
    );
    await cli('policy publish tighter/legacy.yaml --monitor', author);
    write(join(rootOf('overridden'), USER_SETTINGS), OVERRIDES);
    await sync('overridden', 'codex-broken', 'exempt', 'staged', 'relabelled', 'cloned');
    await cli('devices label relabelled team=engineering');

    write(join(rootOf('cloned'), 'sys/class/dmi/id/product_serial'), 'SERIAL-OF-A-COPY\n');
    await programs.agent(build, rootOf('cloned'), 'sync');
    await programs.agent(
      { folder, clock: runningFrom('2025-03-13T09:00:00Z') },
      rootOf('fast-clock'),
      'sync',
    );
    await enroll('ci-job', await tokenFor('--ephemeral --uses 100 --label team=ci'));
    await enroll('offline', enrollment, `--request ${join(work, 'request.json')}`);
    await cli('devices admit request.json --out lease.json');
    await cli('devices export steady --out exports/lease.json --expires 30d');

    await cli('settings set twoPersonRule on');
    const propose = async (name: string, host: string): Promise<string> => {
      const text = `name: ${name}\nextends: baseline\nmatch: { team: ${name} }\n`;
      write(
        join(work, 'proposal.yaml'),
        `${text}settings: { sandbox: { network: { allowedDomains: [${host}] } } }\n`,
      );
      return (await cli('policy publish proposal.yaml', author)).approval.id;
    };
    await cli(
      `approvals approve ${await propose('research', 'papers.example.com')} --comment agreed`,
      approver,
    );
    await cli(`approvals deny ${await propose('research', 'paste.example.org')}`, approver);
    await propose('research', 'data.example.com');
    await cli('devices label silent team=design');
    await cli('token create --name newcomer --role auditor');

    await jumpTo('2025-03-12T09:30:00Z');
    await sync('steady');
    await cli('audit export --out exports/audit.jsonl');
    await cli('evidence export --label team=engineering --out exports/evidence.jsonl');
    await cli('backup --out exports/lockstep.backup');
    rmSync(join(work, 'exports/.keep'));

    // With the server gone, a request and a report of tampering stay on the device.
    await server.stop();
    await agent('steady', 'request domain queued.example.com --reason "for a test"');
    write(join(rootOf('steady'), MANAGED_FILE), '{}');
    await programs.agent(build, rootOf('steady'), 'sync');
    const tokens = { approver, auditor, enrollment, revoked };
    return {
      dataDir,
      url: SERVER_URL,
      device: rootOf('steady'),
      endedAt: '2025-03-12T10:00:00.000Z',
      tokens,
    };
  } finally {
    await server.stop();
    await forge.close();
  }
}
