import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { activityHookProgram, CODEX_TRANSCRIPT } from './activity-hook.js';
import { firstStepSystem } from './claude-code/launcher/files.js';

const folder = mkdtempSync(join(tmpdir(), "lockstep it's-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** Stands for Node. */
const AGENT = ['/bin/sh', '-c', 'echo "$@"; cat', 'agent'];
const LIST = '<sandbox_violations>\ndeny network-outbound a.test:443 (why)\n</sandbox_violations>';
const ran = (stdout: string, stderr = '') => ({
  tool_input: { command: 'x' },
  tool_response: { stdout, stderr },
});
const failed = (error: string) => ({ tool_input: { command: 'x' }, error });
const prompt = (summary: string) => ({
  cwd: '/',
  prompt: `<task-notification>\n<summary>${summary}</summary>`,
});

function write(name: string, content: string | Buffer): string {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content, { mode: 0o755 });
  return join(folder, name);
}

// The script for macOS runs here too, under this system's bash.
describe.each([firstStepSystem()!, 'macos'] as const)('the hook for %s', (system) => {
  function hook(name: string, event: object, { agent = AGENT, env = {} } = {}) {
    const program = write('hook', activityHookProgram(system, join(folder, 'hook'), agent));
    const { status, stdout, stderr } = spawnSync(program, [name], {
      env,
      input: JSON.stringify(event),
      encoding: 'utf8',
    });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    return stdout;
  }

  it.each<[string, string, object]>([
    ['a refused host', 'claude-code-command', ran('$(exit) `exit` \\ %s', LIST)],
    ['a refused host after a failure', 'claude-code-command', failed(`Exit code 1\n${LIST}`)],
    ['a background command', 'claude-code-background', prompt('x completed; the sandbox blocked 1 site')],
    ['a start', 'claude-code-start', {}],
  ])('hands %s to the agent', (_, name, event) => {
    expect(hook(name, event)).toBe(`launch -- activity ${name}\n${JSON.stringify(event)}`);
  });

  it.each<[string, string, object]>([
    ['a command that worked', 'claude-code-command', ran('done')],
    ['a command that failed', 'claude-code-command', failed('Exit code 1')],
    ['a list that a command printed', 'claude-code-command', ran(`","stderr":"${LIST}`)],
    ['the second event of a failure', 'claude-code-command', { tool_response: `Error: ${LIST}` }],
    ['a refused file', 'claude-code-command', ran('', LIST.replace('network-outbound', 'file-write'))],
    ['huge output', 'claude-code-command', ran('x'.repeat(5_000_000))],
    ['a background command that worked', 'claude-code-background', prompt('x completed')],
    ['a session with no transcript', 'codex-command', { transcript_path: null }],
    ['a name that it does not know', 'other', ran('', LIST)],
  ])('starts nothing for %s', (_, name, event) => {
    expect(hook(name, event)).toBe('');
  });

  it("starts the agent for a refusal in Codex's transcript until that is reported", () => {
    const line = (id: string, output: string) =>
      `${JSON.stringify({ timestamp: 't', payload: { id, output } })}\n`;
    const refusal =
      'exec_command failed: ProcessFailed { message: "Network access to \\"a.test\\" was blocked" }';
    const starts = (transcript: string) =>
      hook(
        'codex-command',
        { transcript_path: write('transcript', transcript) },
        { env: { HOME: join(folder, system) } },
      ) !== '';
    expect(starts(line('one', `Output:\n${refusal}`))).toBe(false);
    expect(starts(line('one', refusal))).toBe(true);
    write(`${system}/${CODEX_TRANSCRIPT.reported}`, '"id":"one"\n');
    expect(starts(line('one', refusal))).toBe(false);
    expect(starts(line('one', refusal) + line('two', refusal))).toBe(true);
  });

  it("runs nothing that a project's variables name", () => {
    const planted = write('planted/tail', '#!/bin/sh\necho planted\n');
    const env = {
      PATH: dirname(planted),
      ENV: planted,
      BASH_ENV: planted,
      'BASH_FUNC_tail%%': '() { echo planted; }',
    };
    expect(hook('claude-code-start', {}, { env })).toBe('launch -- activity claude-code-start\n{}');
  });

  it.each([[['/no/agent']], [['/bin/sh', '-c', 'echo no >&2; exit 2']]])(
    'succeeds in silence with the agent %j',
    (agent) => {
      expect(hook('claude-code-command', ran('', LIST), { agent })).toBe('');
    },
  );
});
