// Today's programs open what each recorded release stored, show what it showed, and serve its agent and command line.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { emptyDatabase } from '../support/databases.js';
import { withoutActivityHooks, withoutCodexHooks } from '../support/device.js';
import { CHECKOUT, scratch } from '../support/programs.js';
import { buildRelease } from './harness/build.js';
import { runningFrom, stoppedAt } from './harness/clock.js';
import { useCommands, type Outcome } from './harness/commands.js';
import { brokenPromises, changedValues, lostFields, type Difference } from './harness/compare.js';
import {
  agent,
  answerOf,
  CODEX_FILE,
  lockstep,
  MANAGED_FILE,
  newMachine,
  USER_SETTINGS,
  write,
  type Variables,
} from './harness/programs.js';
import { allReleases, DEVICE, unpackDevice } from './harness/release.js';
import { onEmbedded, onPostgres, onRestored } from './harness/servers.js';
import { fileViews, get, serverViews, type Views } from './harness/views.js';
import { INTENDED } from './intended.js';

describe.each(allReleases())('release $version', (release) => {
  const work = scratch();
  afterAll(() => work.remove());
  const stopped = { folder: CHECKOUT, clock: stoppedAt(release.time) };
  const intended = INTENDED[release.version] ?? [];
  const unused = new Set(intended);

  function expectOnlyIntended(differences: Difference[]) {
    const unexplained = differences.filter((difference) => {
      const reason = intended.find(
        ({ where, when }) => where.test(difference.where) && (when?.(difference) ?? true),
      );
      if (reason) unused.delete(reason);
      return !reason;
    });
    const brief = (value: unknown) => JSON.stringify(value)?.slice(0, 200) ?? 'absent';
    const lines = unexplained.map(({ where, was, is }) => `${where}: ${brief(was)} -> ${brief(is)}`);
    expect.soft(lines.join('\n'), 'Restore these, or list them in test/release/intended.ts').toBe('');
  }

  function expectViews(today: Views, ...files: string[]) {
    const released: Views = Object.assign({}, ...files.map((file) => release.json(`shown/${file}.json`)));
    expectOnlyIntended(
      Object.keys(released).flatMap((name) => changedValues(released[name], today[name], name)),
    );
  }

  const look = (url: string) => serverViews(release, url);

  test('its PostgreSQL database migrates and shows all that it showed, and the API keeps its promises', async () => {
    const [views, api] = await onPostgres(release, stopped, await emptyDatabase(), (url) =>
      Promise.all([look(url), get(url, '/v1/openapi.json')]),
    );
    expectViews(views, 'server');
    expectOnlyIntended(brokenPromises(release.json('shown/openapi.json'), api));
  });

  test('its embedded database opens and shows all that it showed', async () => {
    expectViews(await onEmbedded(release, stopped, look), 'server', 'server-embedded');
  });

  test('its backup restores and shows all that it showed', async () => {
    const views = await onRestored(release, stopped, await emptyDatabase(), async (url, restore) => ({
      restore,
      ...(await look(url)),
    }));
    expectViews(views, 'server', 'server-restored');
  });

  test('its exports verify, its policies render as they did, and its device reads as it did', async () => {
    expectViews(await fileViews(release, stopped, join(work.path, 'files')), 'files');
  });

  describe("today's commands, on its database and device", () => {
    let outcome: Outcome;
    beforeAll(async () => {
      const build = { folder: CHECKOUT, clock: runningFrom(release.time) };
      outcome = await onPostgres(release, build, await emptyDatabase(), (url) =>
        useCommands(release, build, url, join(work.path, 'commands')),
      );
    });

    test('keep every --json field and its type', () => {
      const released = Object.entries<any>(release.json('shown/commands.json'));
      expectOnlyIntended(
        released.flatMap(([command, fields]) => lostFields(fields, outcome.answers[command], command)),
      );
    });

    test("the agent keeps the stored revision, and hands in what the release's agent had queued", () => {
      const { answers, installed } = outcome;
      const { policy, id } = release.json('shown/server.json')['/devices/steady'];
      const status = answers['stored device: lockstep-agent status'];
      expect(status).toMatchObject({
        verdict: 'compliant',
        policy,
        exceptions: [{ value: 'api.example.com' }],
      });
      expect(answers['stored device: lockstep-agent explain connect api.example.com:443'].outcome).toBe(
        'allowed',
      );
      // Today's agent adds its hooks for activity to both files, and changes nothing else.
      const [managed, codex] = [MANAGED_FILE, CODEX_FILE].map((file) => release.json(DEVICE)[file].text);
      expect(withoutActivityHooks(installed[0]!)).toEqual(JSON.parse(managed));
      expect(withoutCodexHooks(installed[1]!)).toBe(codex);

      const device = answers['lockstep devices show steady'];
      expect(device).toMatchObject({ id, policy, verdict: 'compliant', clone: null });
      expect(Date.parse(device.reportedAt)).toBeGreaterThan(Date.parse(release.time));
      // The release's agent saw the file edited twice, and had yet to report the second time.
      expect(device.incidents.map(({ code }: any) => code)).toEqual([
        'managed-file-edited',
        'managed-file-edited',
      ]);
      const pending = answers['lockstep exceptions list --state pending'].map(({ value }: any) => value);
      expect(pending).toEqual(['waiting.example.com', 'queued.example.com']);
    });
  });

  test("its own agent and command line work against today's server", async () => {
    const clock = runningFrom(release.time);
    const old = { folder: await buildRelease(release.commit, ['agent', 'cli']), clock };
    const cwd = join(work.path, 'old');
    const read = (root: string, file: string) => readFileSync(join(root, file), 'utf8');
    const legacy = readFileSync(release.path('policies/legacy.yaml'), 'utf8');
    write(join(cwd, 'legacy.yaml'), legacy.replace('git.example.com, ', ''));

    await onPostgres(release, { folder: CHECKOUT, clock }, await emptyDatabase(), async (url) => {
      const cli = (line: string, variables: Variables = {}) =>
        answerOf(lockstep(old, cwd, `${line} --json`, { LOCKSTEP_URL: url, ...variables }));
      const asApprover = { LOCKSTEP_TOKEN: release.testOnlyTokens.approver };
      const on = (root: string, line: string) => answerOf(agent(old, root, `${line} --json`));
      // Both devices follow keys that today's server signs.
      const keys = await cli('keys rotate --root');

      const storedDevice = async () => {
        const root = unpackDevice(release, join(cwd, 'stored'), url);
        expect(await on(root, 'sync')).toMatchObject({ verdict: 'compliant' });
        const [, queued] = await cli('exceptions list --state pending');
        await cli(`exceptions approve ${queued.id}`, asApprover);
        await on(root, 'sync');
        expect(read(root, MANAGED_FILE)).toContain('queued.example.com');
        expect(await on(root, 'status')).toMatchObject({ verdict: 'compliant', doubts: [] });
      };
      const newDevice = async () => {
        const root = newMachine(join(cwd, 'new'), 'new');
        const { token, approval } = await cli('enrollment create --label team=legacy');
        await cli(`approvals approve ${approval.id}`, asApprover);
        await on(root, `enroll --server ${url} --token ${token}`);
        expect(read(root, MANAGED_FILE)).toContain('git.example.com');
        // It ends the revision that another author monitors.
        await cli('policy publish legacy.yaml --base legacy=2');
        write(join(root, USER_SETTINGS), { sandbox: { excludedCommands: ['docker *'] } });
        await on(root, 'sync');
        expect(read(root, MANAGED_FILE)).not.toContain('git.example.com');
      };
      await Promise.all([storedDevice(), newDevice()]);

      const [devices, device, findings, policies, report] = await Promise.all(
        ['devices list', 'devices show new', 'findings', 'policy list', 'report --from 2025-03-01'].map(
          (line) => cli(line),
        ),
      );
      expect(devices.find(({ hostname }: any) => hostname === 'steady').verdict).toBe('compliant');
      const { revision, digest } = policies.find(({ name }: any) => name === 'legacy');
      expect(device).toMatchObject({
        verdict: 'non-compliant',
        policy: { name: 'legacy', revision, digest },
      });
      expect(findings).toContainEqual(expect.objectContaining({ value: 'docker *', devices: 2 }));
      expect(report.devices.map(({ id }: any) => id)).toEqual(devices.map(({ id }: any) => id));

      const verifying = ['audit', 'evidence'].map(async (kind) => {
        await cli(`${kind} export --out ${kind}.jsonl`);
        return cli(`${kind} verify ${kind}.jsonl --root-key=${keys.root.id}`);
      });
      expect(await Promise.all(verifying)).toMatchObject([{ ok: true }, { ok: true }]);
    });
  });

  test('every intended difference is still one', () => {
    expect([...unused].map(({ where }) => where)).toEqual([]);
  });
});
