// The agent's own commands, run by a sandboxed command. No daemon runs on this machine, so requests wait for a sync.
import { beforeAll, describe, expect, test } from 'vitest';
import { SANDBOXED, underEngineering, workDay, type Result } from './day.js';

const SPOOL = '/var/lib/lockstep/spool';
const SESSIONS = '~/.local/state/lockstep/sessions.jsonl';
const STATUS = 'lockstep-agent status --json';
const ask = (host: string) => `lockstep-agent request domain ${host} --reason 'for the build' --json`;
/** Writes to the broker's pipe as the command never would, and prints the answer. */
const raw = (id: string, question: object) => {
  const name = id.repeat(32);
  return `echo '${JSON.stringify({ id: name, root: null, question })}' >$LOCKSTEP_BROKER/questions
    lockstep-agent requests >/dev/null; cat $LOCKSTEP_BROKER/${name}.json`;
};

const steps = {
  healthy: { work: STATUS, after: STATUS },
  explain: {
    work: 'lockstep-agent explain read ~/.ssh/id_ed25519 --json',
    after: 'lockstep-agent explain read ~/.ssh/id_ed25519 --json',
  },
  allowed: 'lockstep-agent explain connect github.com',
  hiddenSettings: {
    before: `mkdir -p ~/.kube/.claude; echo '{"sandbox":{"network":{"deniedDomains":["canary.example.org","*.org"]}}}' >~/.kube/.claude/settings.json`,
    work: `lockstep-agent explain connect canary.example.org --settings ~/.kube/.claude/settings.json
      lockstep-agent explain connect a.org --project ~/.kube --json`,
    after: 'lockstep-agent explain connect a.org --project ~/.kube --json',
  },
  request: {
    before: ask('own.example.org'),
    work: ask('inside.example.org'),
    after: 'lockstep-agent requests --json',
  },
  requests: 'lockstep-agent requests --json',
  spool: {
    // The client would refuse a command line that names these paths.
    before: `mkdir -p $(dirname ${SESSIONS}); echo a-session >>${SESSIONS}
      echo 'cat ${SESSIONS} ${SPOOL}/views/* ${SPOOL}/answers/*; echo a >${SPOOL}/requests/a && echo wrote; echo ran' >~/try`,
    work: 'sh ~/try',
    after: `cat ${SESSIONS} ${SPOOL}/views/*`,
  },
  raw: raw('a', { name: 'thread.add' }),
  others: `for command in doctor 'thread list' sync 'run -- true'; do
      lockstep-agent --json $(echo $command) | grep -c '"inside-sandbox"'; done`,
  noBroker: 'LOCKSTEP_BROKER= lockstep-agent status',
  broken: {
    before: `echo '{"sandbox":{"enabled":false}}' >/etc/claude-code/managed-settings.d/zzz.json`,
    work: STATUS,
  },
};

describe.concurrent.for(SANDBOXED)('from inside (%s)', (way) => {
  let day: Record<keyof typeof steps, Result>;
  const json = (text: string) => JSON.parse(text.slice(text.search(/^[[{]/m)));
  beforeAll(async () => {
    day = await workDay(way, { state: await underEngineering(), steps });
  });

  test('status says what it says in the own terminal', () => {
    const [inside, outside] = [json(day.healthy.stdout), json(day.healthy.after)];
    expect(inside).toMatchObject({ verdict: 'compliant', locks: outside.locks, findings: outside.findings });
    expect(day.healthy.code).toBe(0);
  });

  test('status still sees a lock that was broken since the last sync', () => {
    expect(day.broken).toMatchObject({
      code: 1,
      output: expect.stringContaining('"verdict": "non-compliant"'),
    });
  });

  test('with no broker and no daemon, status neither guesses nor raises an alarm', () => {
    expect(day.noBroker.output).toMatch(/^Verdict +unknown\n[^]*in your own terminal/);
    expect(day.noBroker.output).not.toMatch(/tampered|broken/);
  });

  test('explain says what it says in the own terminal', () => {
    expect(json(day.explain.stdout)).toEqual({ ...json(day.explain.after), outcome: 'blocked' });
    expect(day.allowed.output).toMatch(/^allowed: /);
  });

  test('explain quotes no file that the sandbox cannot read', () => {
    expect(day.hiddenSettings.output).toContain('this sandbox can read no JSON object');
    expect(day.hiddenSettings.output).not.toContain('*.org');
    expect(day.hiddenSettings.after).toContain('*.org');
  });

  test("a request is marked, and the person's own are neither marked nor shown", () => {
    expect(day.request.code).toBe(0);
    expect(json(day.request.after)).toMatchObject([
      { value: 'own.example.org', insideSandbox: false },
      { value: 'inside.example.org', insideSandbox: true },
    ]);
    expect(json(day.requests.stdout)).toMatchObject([{ value: 'inside.example.org' }]);
  });

  test('the spool can be neither read nor written, and the broker takes no other question', () => {
    expect(day.spool.after).toContain('own.example.org');
    expect(day.spool.after).toContain('a-session');
    expect(day.spool.output).toContain('ran');
    expect(day.spool.output).not.toMatch(/own\.example\.org|wrote|a-session/);
    expect(json(day.raw.stdout).error.message).toBe('A sandboxed command cannot ask for this.');
  });

  test('every other command says that it needs the own terminal', () => {
    expect(day.others.stdout.split('\n')).toEqual(Array(4).fill('1'));
  });
});
