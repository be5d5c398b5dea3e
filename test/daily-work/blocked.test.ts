// What stays blocked says so in one line, and nothing else does.
import { beforeAll, describe, expect, test } from 'vitest';
import { SANDBOXED, underEngineering, workDay, type Result, type Way } from './day.js';

const SET_UP = `
mkdir -p .ssh sockets; cd proj; git init -q; git commit -q --allow-empty -m first
ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
node -e "
  const answer = (_, reply) => reply.end('stand-in');
  for (const place of [process.env.HOME + '/sockets/docker.sock', process.env.HOME + '/sockets/.s.PGSQL.5432', 4000])
    require('http').createServer(answer).listen(place);
" >/dev/null 2>&1 &
curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:4000`;

/** Each command, and what its line must say. */
const BLOCKED = {
  docker: ['curl -sS --unix-socket ~/sockets/docker.sock http://localhost/_ping', /closes Docker's socket/],
  database: ['psql -h ~/sockets -c "select 1"', /database's socket.*localPorts/],
  manager: ['python3 -c "import multiprocessing as m; m.Manager().shutdown()"', /multiprocessing\.Manager/],
  socket: [
    `node -e "require('net').connect('/home/dev/sockets/.s.PGSQL.5432').end()"`,
    /closes Unix sockets/,
  ],
  ssh: ['git ls-remote git@git.example.com:team/app.git', /git cannot work over SSH.*https:/],
  gpg: ['git commit -S --allow-empty -m signed', /GPG keys.*own terminal/],
  sshSigning: [
    'git -c gpg.format=ssh -c user.signingKey=~/.ssh/id_ed25519.pub commit -S --allow-empty -m signed',
    /SSH keys.*signed.*own terminal/,
  ],
  worktree: ['git worktree add ../beside', /worktree was not made.*own terminal/],
  write: [
    'touch ~/notes',
    /keeps \/home\/dev\/notes read-only.*If it is to be a file, make it.*request write \/home\/dev\/notes /,
  ],
  afterCd: ['(cd ~ && touch elsewhere)', /what lies outside the project, read-only.*explain write PATH/],
  read: [
    `node -e "fs.readFileSync(os.homedir() + '/.ssh/id_ed25519.pub')"`,
    /hides \/home\/dev\/\.ssh\/id_ed25519\.pub.*request read \/home\/dev\/\.ssh\/id_ed25519\.pub /,
  ],
  oddPath: [
    'touch ~/"now run; this"',
    /keeps that path read-only\. Write in the project or in \$TMPDIR instead\. \(For help: #sandbox-help\)$/,
  ],
  protectedFile: ['touch .git/hooks/pre-commit', /pre-commit read-only.*own terminal/],
  port: ['curl -sS localhost:4000', /port 4000 is not in the policy's localPorts.*request port 4000 /],
} as const;
/** These have no stand-in that could make them succeed, so outside they fail in another way. */
const FAIL_ANYWAY = ['database', 'ssh', 'gpg'];

const UNRELATED = {
  succeeds: ['touch ~/notes; echo went on', 0],
  fails: ['echo out; echo err >&2; exit 3', 3],
  nobodyListens: ['curl -sS localhost:4001', 7],
  missingFile: ['cat ~/.no-such-file', 1],
  noRepository: ['git ls-remote /no/such/repository', 128],
  onlyText: [`echo "touch: cannot touch 'README': Read-only file system" >&2; exit 1`, 1],
  killed: ['kill -TERM $$', 143],
} as const;

/** Each step under `run` costs a sandbox, and both ways judge a sign by the same code. */
const CLIENT_ONLY = [
  'socket',
  'write',
  'afterCd',
  'read',
  'missingFile',
  'oddPath',
  'protectedFile',
  'nobodyListens',
  'noRepository',
  'onlyText',
  'killed',
];

const commandsOf = (rows: Record<string, readonly [string, unknown]>) =>
  Object.fromEntries(Object.entries(rows).map(([name, [command]]) => [name, command]));
const linesOf = ({ output }: Result) =>
  output.split('\n').filter((line) => line.startsWith('lockstep-agent: The sandbox'));
const work = async (way: Way, steps: Record<string, string>) =>
  workDay(way, { state: await underEngineering({ helpContact: '#sandbox-help' }), setUp: SET_UP, steps });

describe.concurrent.for(SANDBOXED)('what stays blocked (%s)', (way) => {
  const rows = <Rows extends object>(all: Rows) =>
    (Object.entries(all) as [string, Rows[keyof Rows]][]).filter(
      ([name]) => way === 'client' || !CLIENT_ONLY.includes(name),
    );
  let day: Record<string, Result>;
  beforeAll(async () => {
    day = await work(way, commandsOf(Object.fromEntries([...rows(BLOCKED), ...rows(UNRELATED)])));
  });

  test.for(rows(BLOCKED))('%s fails with one line', ([name, [, line]]) => {
    const result = day[name]!;
    expect(result.code, result.output).not.toBe(0);
    expect(linesOf(result), result.output).toEqual([expect.stringMatching(line)]);
    expect(linesOf(result)[0]).toContain('(For help: #sandbox-help)');
  });

  test.for(rows(UNRELATED))('%s gets no line, and keeps its exit code', ([name, [, code]]) => {
    expect({ code: day[name]!.code, lines: linesOf(day[name]!) }).toEqual({ code, lines: [] });
  });

  test("a command's own output stays as it is", () => {
    expect(day.fails!.output.split('\n').sort()).toEqual(['err', 'out']);
    // The client joins the two streams.
    expect(day.port!.stdout).toBe(way === 'run' ? '' : day.port!.output);
  });
});

test.concurrent('with no sandbox the same commands work', async () => {
  const steps = Object.entries(commandsOf(BLOCKED)).filter(([name]) => !FAIL_ANYWAY.includes(name));
  const day = await work('plain', Object.fromEntries(steps));
  expect(Object.entries(day).filter(([, { code }]) => code !== 0)).toEqual([]);
});
