import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { movableClock } from '../support/clock.js';
import { MANAGED_FILE, STATE_FOLDER } from '../support/device.js';
import { startMainJob, type MainJob } from '../support/main-job.js';
import { migratedDatabase } from '../support/databases.js';

const ENFORCED = { allowedHost: true, usersHost: false, project: true, deniedFolder: false };

describe.each([
  ['the embedded database', async () => undefined],
  ['PostgreSQL', () => migratedDatabase()],
])('on %s', (_, database) => {
  let job: MainJob;
  beforeAll(async () => {
    job = await startMainJob({ databaseUrl: await database() });
  });
  afterAll(() => job.remove());

  test("with the locks off, the user's own settings get through", async () => {
    await job.publish({ locked: false });
    await job.enroll();
    expect(await job.attempt()).toEqual({
      allowedHost: true,
      usersHost: true,
      project: true,
      deniedFolder: true,
    });
  });

  test('a published policy is installed and enforced, and the server shows its revision', async () => {
    const { name, revision, digest } = await job.publish({ locked: true });
    expect((await job.device.agent(['sync', '--json'])).json.policy).toEqual({ name, revision, digest });
    expect(await job.attempt()).toEqual(ENFORCED);
    expect(await job.admin('devices', 'list')).toMatchObject([
      { hostname: 'laptop-1', labels: { team: 'web' }, policy: { name: 'web', revision: 2, digest } },
    ]);
    // The device adds the launcher: its path, two emptied variables, two hooks and a hidden file. It guards its state too.
    const { hooks, ...installed } = job.device.installed();
    const rendered = JSON.parse(await job.rendered());
    const folder = job.device.path(`${STATE_FOLDER}/launcher`);
    const added = { CLAUDE_CODE_SHELL_PREFIX: `${folder}/launch`, GCONV_PATH: '', LD_LIBRARY_PATH: '' };
    rendered.permissions.deny.push(`Edit(/${STATE_FOLDER}/**)`);
    for (const name of ['answers', 'views']) {
      rendered.permissions.deny.push(`Read(/${STATE_FOLDER}/spool/${name}/**)`);
      rendered.sandbox.credentials.files.push({ mode: 'deny', path: `${STATE_FOLDER}/spool/${name}` });
    }
    const sessions = '~/.local/state/lockstep/sessions.jsonl';
    rendered.permissions.deny.push(`Read(${sessions})`);
    rendered.sandbox.credentials.files.push({ mode: 'deny', path: sessions });
    rendered.sandbox.credentials.files.push({ mode: 'deny', path: `${folder}/outside` });
    expect(installed).toEqual({ ...rendered, env: { ...rendered.env, ...added } });
    expect(Object.keys(hooks)).toEqual(['ConfigChange', 'PreToolUse', 'SessionStart']);
  });

  test('a deleted policy and a revoked device leave it in force', async () => {
    await job.admin('policy', 'delete', 'web');
    expect((await job.device.agent(['sync', '--json'])).json).toMatchObject({
      verdict: 'unknown',
      policy: { revision: 2 },
    });
    await job.admin('devices', 'revoke', 'laptop-1');
    expect((await job.device.agent(['sync', '--json'])).json.error.code).toBe('device-revoked');
    expect(await job.attempt()).toEqual(ENFORCED);
  });
});

test('with the server down, after a restart and after the lease expires, the policy is still enforced', async () => {
  const databaseUrl = await migratedDatabase();
  const job = await startMainJob({ databaseUrl, env: { LOCKSTEP_LEASE_SECONDS: '3600' } });
  const clock = movableClock(job.device.path('/clock.json'));
  const options = { env: clock.env };
  try {
    await job.publish({ locked: true });
    await job.enroll();
    await job.server.stop();
    const installed = job.device.read(MANAGED_FILE);
    expect((await job.device.agent(['sync', '--json'])).json.error.code).toBe('unreachable');
    const status = async () => (await job.device.agent(['status'], options)).stdout;
    expect(await status()).not.toContain('The lease expired');
    clock.pass(3_600_000);
    expect(await status()).toContain('The lease expired');

    const daemon = job.device.startAgent(['daemon'], options);
    await daemon.prints(/retrying/);
    expect(await job.attempt(options)).toEqual(ENFORCED);
    await daemon.stop();
    expect(job.device.read(MANAGED_FILE)).toBe(installed);
    expect((await job.device.agent(['status', '--json'], options)).json.verdict).toBe('unknown');
  } finally {
    await job.remove();
  }
});
