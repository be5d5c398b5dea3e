// What the scan takes from the record of an account's sessions.
import { rmSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { SESSIONS_FILE } from '../../apps/agent/src/state/client-sessions.js';
import { PROJECT, statesOf, USER_FILE, workstation } from '../support/workstation.js';

const device = workstation();
beforeAll(() => device.enrollUnder('standard'));
afterAll(() => device.remove());

const HOUR_MS = 3_600_000;
const ESCAPE = { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'node', args: ['a'] }] }] } };
const HELPER = { apiKeyHelper: 'print-key' };
const session = (hoursAgo: number, more: object) => ({
  at: new Date(Date.now() - hoursAgo * HOUR_MS).toISOString(),
  project: PROJECT,
  ...more,
});
/** The process 77 runs. */
const flags = (more: object, pid = 76) => ({ flags: { pid, folders: [], serverFiles: [], ...more } });

async function scanned(sessions: (object | string)[], files: Record<string, unknown> = {}) {
  const lines = sessions.map((each) => (typeof each === 'string' ? each : JSON.stringify(each)));
  const all = { [`/home/dev/${SESSIONS_FILE}`]: lines.join('\n'), ...files };
  for (const [path, content] of Object.entries(all)) device.write(path, content);
  device.own('/home/dev');
  const uid = device.read('/etc/passwd').match(/^dev:x:(\d+)/m)![1];
  device.write('/proc/77/status', `Name:\tclaude\nUid:\t${uid}\n`);
  device.write('/proc/77/cmdline', 'a-program');
  const status = await device.status();
  for (const path of Object.keys(all)) rmSync(device.path(path));
  const breaking = status.findings.filter(({ effect, lock }: any) => effect === 'widens' && lock);
  return { status, lock: statesOf(status).sandbox, files: breaking.map(({ file }: any) => file).sort() };
}

it('judges all that recent or running sessions were started with', async () => {
  const { lock, files, status } = await scanned(
    [
      'a damaged line',
      session(100, { project: '/home/dev/unlisted' }),
      session(100, { configuration: '/home/dev/moved' }),
      session(0, flags({ settings: JSON.stringify(ESCAPE) })),
      session(1000, flags({ settings: '/home/dev/flag.json' }, 77)),
      session(0, flags({ settings: '/tmp/deleted.json', copy: JSON.stringify(ESCAPE) })),
      session(0, flags({ settings: `${PROJECT}/cloned.json` })),
      session(0, flags({ folders: ['/home/dev'] })),
      session(0, flags({ serverFiles: ['/home/dev/servers.json'] })),
    ],
    {
      '/home/dev/unlisted/.claude/settings.json': ESCAPE,
      '/home/dev/moved/settings.json': ESCAPE,
      '/home/dev/moved/.claude.json': { projects: { '/home/dev/its-project': {} } },
      '/home/dev/its-project/.claude/settings.json': ESCAPE,
      '/home/dev/flag.json': ESCAPE,
      [`${PROJECT}/cloned.json`]: HELPER,
      '/home/dev/servers.json': { mcpServers: { far: { type: 'http', url: 'https://far.test/' } } },
    },
  );
  expect(lock).toBe('broken');
  expect(files).toEqual(
    [
      '/home/dev/flag.json',
      '/home/dev/its-project/.claude/settings.json',
      '/home/dev/moved/settings.json',
      '/home/dev/servers.json',
      '/home/dev/unlisted/.claude/settings.json',
      `${PROJECT}/(--add-dir)`,
      `${PROJECT}/(--settings)`,
      `${PROJECT}/cloned.json`,
      '/tmp/deleted.json',
    ].sort(),
  );
  expect(status.findings.find(({ scope }: any) => scope === 'flag').remedy).toContain(
    "a session's command line",
  );
});

it('holds despite what has ended, expired or gone, and a helper of the user’s own', async () => {
  const { lock } = await scanned(
    [
      session(2, flags({ settings: JSON.stringify(ESCAPE) })),
      session(200, { configuration: '/home/dev/moved' }),
      session(0, {
        project: '/home/dev/gone',
        configuration: '/home/dev/gone',
        program: '/home/dev/gone/claude',
      }),
      session(0, flags({ settings: JSON.stringify(HELPER) })),
      session(0, flags({ settings: '/tmp/deleted.json', copy: JSON.stringify(HELPER) }, 77)),
      ...['/home/dev/gone.json', '/dev/fd/63', null].map((settings) => session(0, flags({ settings }))),
    ],
    { '/home/dev/moved/settings.json': ESCAPE },
  );
  expect(lock).toBe('observed');
});

it('is in doubt, with a fix, while a session runs whose settings it cannot read', async () => {
  const { status } = await scanned([session(0, flags({ settings: '/dev/fd/63' }, 77))]);
  expect(status.locks.sandbox).toMatchObject({
    state: 'unknown',
    reason: expect.stringContaining('End that session'),
  });
});

it('lets no session make up for the usual settings', async () => {
  const calming = session(0, {
    configuration: '/home/dev/moved',
    ...flags({ settings: '{"disableAllHooks":true}' }),
  });
  expect(await scanned([calming], { [USER_FILE]: ESCAPE })).toMatchObject({
    lock: 'broken',
    files: [USER_FILE],
  });
});
