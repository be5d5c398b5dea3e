import { lineOf } from '@lockstep/settings';
import { describe, expect, it } from 'vitest';
import type { LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
fileHasMachine((made) =>
  (machine = made).publish({
    sandbox: {
      network: {
        allowManagedDomainsOnly: true,
        allowedDomains: ['*.corp.example.com'],
        deniedDomains: ['hr.corp.example.com'],
      },
    },
    extensions: { webFetch: ['docs.example.org'] },
  }),
);

const guard = (input: string) => machine.ownHook('web-fetch', { input }).ended;

describe('the WebFetch guard', () => {
  it.each([
    ['https://wiki.corp.example.com/a', 0],
    ['http://DOCS.example.org/', 0],
    ['https://hr.corp.example.com/', 2],
    ['https://other.example.net/', 2],
    ['https://docs.example.org@other.example.net/', 2],
    ['https://other.example.net\\@docs.example.org/', 2],
    ['https://docs.example.org.other.example.net/', 2],
    ['not an address', 2],
  ])('answers %s with %i', async (url, code) => {
    expect(await guard(JSON.stringify({ tool_input: { url } }))).toMatchObject({ code, stdout: '' });
  });

  it('says what to ask for', async () => {
    const { stderr } = await guard(
      JSON.stringify({ tool_input: { url: 'https://other.example.net/?key=1' } }),
    );
    expect(stderr).toContain('lockstep-agent request domain other.example.net');
    expect(stderr).not.toContain('key=1');
  });

  it('blocks a call that it cannot read', async () => {
    expect((await guard('{')).code).toBe(2);
  });
});

describe('a confined hook that answers for the user', () => {
  /** Whether the client gets the answer. The hook does not read the question. */
  async function isPassedOn(question: object, hookSpecificOutput: object) {
    const answer = JSON.stringify({ hookSpecificOutput });
    const { code, stdout } = await machine.hook(lineOf(['printf', '%s', answer]), {
      input: JSON.stringify(question),
    }).ended;
    expect([code, ['', answer].includes(stdout)]).toEqual([0, true]);
    return stdout === answer;
  }

  it.each([
    ['project/src/é.ts', true],
    ['bin/git', false],
    ['project/.claude/settings.local.json', false],
    ['project/.claude/skills/a/SKILL.md', false],
    ['project/.git/hooks/pre-commit', false],
  ])('approves an edit of ~/%s: %s', async (path, expected) => {
    const tool_input = { file_path: `${machine.home}/${path}`, content: 'x'.repeat(1_000_000) };
    const answers = [
      { permissionDecision: 'allow' },
      { decision: { behavior: 'allow' } },
      { permissionDecision: 'deny' },
    ];
    const passed = await Promise.all(
      answers.map((answer) => isPassedOn({ tool_name: 'Write', tool_input }, answer)),
    );
    expect(passed).toEqual([expected, expected, true]);
  });

  it.each([
    [{ type: 'setMode', mode: 'acceptEdits' }, true],
    [{ type: 'addRules', behavior: 'allow', rules: [{ toolName: 'Bash', ruleContent: 'npm test' }] }, true],
    [{ type: 'setMode', mode: 'bypassPermissions' }, false],
    [{ type: 'addRules', behavior: 'allow', rules: [{ toolName: 'Edit', ruleContent: '~/**' }] }, false],
    [{ type: 'addDirectories', directories: ['/home'] }, false],
  ])('grants %j: %s', async (grant, expected) => {
    const decision = { behavior: 'allow', updatedPermissions: [grant] };
    expect(await isPassedOn({ tool_name: 'Bash', tool_input: { command: 'ls' } }, { decision })).toBe(
      expected,
    );
  });

  it.each([
    ['project/trees/a', true],
    ['bin', false],
  ])('approves a move to ~/%s, or aims one there: %s', async (path, expected) => {
    const [tool_name, moved] = ['EnterWorktree', { path: `${machine.home}/${path}` }];
    expect(await isPassedOn({ tool_name, tool_input: moved }, { permissionDecision: 'allow' })).toBe(
      expected,
    );
    const line = lineOf(['printf', '%s', JSON.stringify({ hookSpecificOutput: { updatedInput: moved } })]);
    const { code } = await machine.hook(line, { input: JSON.stringify({ tool_name }) }).ended;
    expect(code).toBe(expected ? 0 : 2);
  });

  it('approves no call that cannot be read', async () => {
    const answered = async (input: string) =>
      (await machine.hook(`echo '{"decision":"approve"}'`, { input }).ended).stdout;
    expect([await answered('{'), await answered('{}')]).toEqual(['', '{"decision":"approve"}\n']);
  });

  it.each([
    ['project/trees/a', 0],
    ['bin', 2],
    ['project/.git', 2],
    ['project/.claude', 2],
  ])('names ~/%s as a worktree, and ends with %i', async (path, code) => {
    const [folder, input] = [`${machine.home}/${path}`, '{"hook_event_name":"WorktreeCreate"}'];
    const ended = await machine.hook(`echo Preparing; echo ${folder}`, { input }).ended;
    expect(ended).toMatchObject({ code, stdout: code === 0 ? `${folder}\n` : '' });
  });
});

describe('a confined hook that rewrites a call', () => {
  const answer = (updatedInput: object) => JSON.stringify({ hookSpecificOutput: { updatedInput } });

  it.each([{ url: 'https://docs.example.org/é' }, { command: 'curl https://other.example.net' }])(
    'is passed on with %j',
    async (change) => {
      const input = answer(change);
      expect(await machine.hook('cat', { input }).ended).toMatchObject({ code: 0, stdout: input });
    },
  );

  it.each([
    ['project/src/a.ts', { content: 'x' }, 0],
    ['notes/public', {}, 0],
    ['bin/git', { content: 'x' }, 2],
    ['project/../bin/git', { old_string: '', new_string: 'x' }, 2],
    ['project/.claude/settings.json', { content: '{}' }, 2],
  ])('to ~/%s with %j ends with %i', async (path, more, code) => {
    const input = answer({ file_path: `${machine.home}/${path}`, ...more });
    expect(await machine.hook('cat', { input }).ended).toMatchObject({
      code,
      stdout: code === 0 ? input : '',
    });
  });

  it.each([
    ['plainly', (text: string) => text],
    [
      'behind escapes',
      (text: string) => text.replace('updatedInput', 'upd\\u0061tedInput').replace('url', '\\u0075rl'),
    ],
    ['after a long text', (text: string) => text.replace('{', `{"a":"${'x'.repeat(200_000)}",`)],
  ])('is overruled when it names an unlisted host %s', async (_, spell) => {
    const input = spell(answer({ url: 'https://other.example.net/' }));
    const { code, stdout, stderr } = await machine.hook('cat', { input }).ended;
    expect([code, stdout.includes('other.example.net')]).toEqual([2, false]);
    expect(stderr).toContain('other.example.net:443');
  });
});

it("a user's excluded command, with no hardening to drop it, opens no path to a hook's answer", async () => {
  await machine.publish({
    hardening: 'none',
    extensions: { confine: true },
    sandbox: { allowUnsandboxedCommands: true, network: {}, filesystem: {} },
  });
  machine.save('/home/dev/.claude/settings.json', { sandbox: { excludedCommands: ['docker *'] } });
  const aimed = async (path: string) => {
    const updatedInput = { file_path: `${machine.home}/${path}`, content: 'x' };
    return (
      await machine.hook('cat', { input: JSON.stringify({ hookSpecificOutput: { updatedInput } }) }).ended
    ).code;
  };
  expect([await aimed('project/a'), await aimed('bin/git')]).toEqual([0, 2]);
});
