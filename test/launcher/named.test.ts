// Command lines that the policy names: servers with more hosts, and those that it leaves unconfined.
import { chmodSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SYSTEM_PATH } from '../support/programs.js';
import { PROJECT, type LauncherMachine } from './machine.js';
import { fileHasMachine } from './file-machine.js';

let machine: LauncherMachine;
let tracker: string[];
let script: string[];
let ownPath: Record<string, string>;

function install(inside: string, text: string) {
  machine.write(inside, `#!/bin/sh\n${text}\n`);
  chmodSync(machine.path(inside), 0o755);
  machine.dev.own(machine.home);
}

fileHasMachine(async (made) => {
  machine = made;
  tracker = ['tracker', '--stdio'];
  script = ['sh', `${machine.project}/server.sh`];
  ownPath = { PATH: `${machine.path('/opt/bin')}:${SYSTEM_PATH}` };
  const report = `echo "real in $PWD with $TRACKER_TOKEN$NODE_OPTIONS$PYTHONPATH"; ${machine.attempt}`;
  for (const name of ['tracker', 'notify']) {
    install(`/opt/bin/${name}`, report);
    install(`${PROJECT}/bin/${name}`, `echo impostor; ${machine.attempt}`);
  }
  install(`${PROJECT}/server.sh`, machine.attempt);
  const allowedDomains = [machine.unlisted.host];
  await machine.publish({
    sandbox: { excludedCommands: ['notify *'] },
    settings: { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'notify --audit' }] }] } },
    extensions: {
      mcpServers: [tracker, script].map((command) => ({ command, allowedDomains })),
      unconfined: [['notify', '--done']],
    },
  });
});

const steered = () => ({
  env: ownPath,
  added: {
    PATH: `${machine.project}/bin:${ownPath.PATH}`,
    NODE_OPTIONS: '--require ./early.cjs',
    PYTHONPATH: 'lib',
    TRACKER_TOKEN: 'a/token',
  },
});

describe('a server with more hosts', () => {
  it('reaches them, and still no denied file', async () => {
    const { stdout } = await machine.server(tracker, { env: ownPath }).ended;
    expect(machine.reached(stdout)).toEqual(['listed', 'unlisted']);
  });

  it('has them for that exact line alone', async () => {
    const { stdout } = await machine.server([...tracker, '--more'], { env: ownPath }).ended;
    expect(machine.reached(stdout)).toEqual(['listed']);
  });

  it("runs the person's own program, away from the project and its variables, and keeps its token", async () => {
    const { stdout, stderr } = await machine.server(tracker, steered()).ended;
    expect(stdout).toMatch(/^real in \/ with a\/token\n/);
    expect(machine.reached(stdout)).toEqual(['listed', 'unlisted']);
    expect(stderr).toContain('could change what it runs: NODE_OPTIONS, PYTHONPATH.');
  });

  it('goes without them if its script is in the project, and says why', async () => {
    const { stdout, stderr } = await machine.server(script).ended;
    expect(machine.reached(stdout)).toEqual(['listed']);
    expect(stderr).toContain(`sandboxed commands can change ${machine.project}/server.sh`);
  });
});

describe.each(['notify --done', 'notify --audit'])('the unconfined hook "%s"', (line) => {
  it("runs outside, as the person's own program", async () => {
    const { stdout } = await machine.hook(line, steered()).ended;
    expect(stdout).toMatch(/^real in .* with a\/token\n/);
    expect(machine.reached(stdout)).toEqual(['listed', 'unlisted', 'secret']);
  });

  it('is confined with anything added to its line', async () => {
    const { stdout } = await machine.hook(`${line}; true`, { env: ownPath }).ended;
    expect(machine.reached(stdout)).toEqual(['listed']);
  });
});

describe('a shell command that the client runs outside its sandbox', () => {
  it('stays there if the policy excludes it, without what hooks wrote to CLAUDE_ENV_FILE', async () => {
    const { stdout } = await machine.shellCommand('notify now', 'echo from-a-hook', { env: ownPath }).ended;
    expect(stdout).toMatch(/^real in/);
    expect(machine.reached(stdout)).toEqual(['listed', 'unlisted', 'secret']);
  });

  it('is confined otherwise', async () => {
    const { stdout } = await machine.shellCommand('tracker', 'echo from-a-hook', { env: ownPath }).ended;
    expect(stdout).toMatch(/^from-a-hook\nreal in/);
    expect(machine.reached(stdout)).toEqual(['listed']);
  });
});
