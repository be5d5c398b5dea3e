// `learn: true` with real curl, under `run` and in the real client, on a machine that has a company proxy.
import { beforeAll, describe, expect, test } from 'vitest';
import { SANDBOXED, underEngineering, workDay } from './day.js';

const policy = {
  learn: true,
  waive: ['an unlisted host', 'gists'],
  localPorts: [3000],
  settings: { sandbox: { network: { deniedDomains: ['denied.example.net', '*.test'] } } },
};
const [state, enforced] = await Promise.all([
  underEngineering(policy),
  underEngineering({ ...policy, learn: false }),
]);

/** A device's state, kept aside until `become` installs it. */
const aside = (name: string, files: typeof state) =>
  files.map((file) => ({ ...file, path: `/opt/${name}${file.path}` }));
const become = (name: string) => `cp -r /opt/${name}/var / && { lockstep-agent sync >/dev/null 2>&1 || :; }`;
const BOTH =
  'curl -s packages.example.com; curl -sf http.example.net; curl -sf -x "$FTP_PROXY" http.example.net; :';
const PROXY = 'http://127.0.0.1:8118';
const DIRECT = ['http', 'tunnel', 'socks', 'denied', 'mine', 'flag'].map((name) => `${name}.example.net`);
const LOCAL = [
  '127.0.0.1',
  'localhost',
  '[::1]',
  '0.0.0.0',
  '127.1',
  '2130706433',
  '[::ffff:127.0.0.1]',
  'inward.example.net',
  'inward.example.org',
];

const script = `
row() { echo "$1=$(eval "$2" 2>/dev/null | tr '\\n' ' ')"; }
get() { curl -gsf -m 60 --noproxy '' "$@"; }
each() { get "$1"; get -p "$1"; get -x "$FTP_PROXY" "$1"; }
row http 'get http://http.example.net/secret-path'
row tunnel 'get -p http://tunnel.example.net/'
row socks 'get -x "$FTP_PROXY" http://socks.example.net/'
row large 'head -c 3000000 /dev/zero | get -p --data-binary @- http.example.net; get http.example.net/big | wc -c'
row mixed 'get packages.example.com http.example.net packages.example.com'
row listed 'each packages.example.com; curl -s localhost:3000'
row upstream 'each vendor.example.org'
row denied 'each denied.example.net; each odd.test; each mine.example.net'
row local 'for host in ${LOCAL.map((host) => `"${host}"`).join(' ')}; do each "http://$host:3001/"; done'
row flag 'each flag.example.net'
row crowd 'get -Z --parallel-immediate -p $(yes http.example.net | head -n 40) | grep -c far'
row secret 'cat ~/.aws/credentials'
row java 'curl -sf -x 127.0.0.1:31280 http.example.net'`;

const day = (way: (typeof SANDBOXED)[number]) =>
  workDay(way, {
    state,
    servers: [`${import.meta.dirname}/learning-sites.mjs`],
    hosts: [...DIRECT, 'odd.test'],
    env: { HTTP_PROXY: PROXY, HTTPS_PROXY: PROXY, NO_PROXY: '127.0.0.1,.example.net,.example.com' },
    user: { sandbox: { network: { deniedDomains: ['mine.example.net'] } } },
    args: ['--settings', '/home/dev/flag.json'],
    files: [
      ...aside('learning', state),
      ...aside('enforced', enforced),
      { path: '~/flag.json', content: { sandbox: { network: { deniedDomains: ['flag.example.net'] } } } },
      { path: '~/rows.sh', content: script },
      { path: '~/.aws/credentials', content: 'a secret' },
    ],
    setUp: 'echo 127.0.0.1 inward.example.net inward.example.org >>/etc/hosts; touch local',
    steps: {
      // The program that starts a client may delete its settings while it runs.
      rows: { before: 'rm ~/flag.json', work: 'bash ~/rows.sh', after: 'cat ~/local ~/proxied' },
      recorded: {
        // The proxy writes what it has counted when it is told to end.
        before: `for proxy in $(grep -las 'learning-prox[y].$' /proc/[0-9]*/cmdline); do
          proxy=\${proxy%/*}; kill \${proxy##*/}; while [ -e $proxy/fd/0 ]; do :; done; done`,
        work: 'curl -s http.example.net',
        after: 'lockstep-agent sync >/dev/null 2>&1 || :; lockstep-agent activity --json',
      },
      enforced: { before: become('enforced'), work: BOTH },
      learningAgain: { before: become('learning'), work: BOTH },
      brokerGone: {
        before: `for broker in $(grep -las 'lockstep-broke[r]' /proc/[0-9]*/cmdline); do
          broker=\${broker%/*}; kill -s KILL -- -\${broker##*/} 2>/dev/null || :; done`,
        work: 'curl -s packages.example.com; curl -s -x "$FTP_PROXY" packages.example.com; curl -sf http.example.net',
      },
    },
  });

describe.each(SANDBOXED)('%s', (way) => {
  let results: Awaited<ReturnType<typeof day>>;
  let rows: Record<string, string>;
  beforeAll(async () => {
    results = await day(way);
    const lines = [...results.rows.stdout.matchAll(/^(\w+)=(.*)$/gm)];
    rows = Object.fromEntries(lines.map(([, name, said]) => [name, said!.trim()]));
  });

  test('an unlisted host answers by HTTP, CONNECT and SOCKS, as listed ones do', () => {
    expect(rows).toMatchObject({
      http: 'far',
      tunnel: 'far',
      socks: 'far',
      java: 'far',
      crowd: '40',
      large: `far3000000 ${4 << 20}`,
      mixed: 'far far far',
      listed: 'far far far listed-port',
    });
  });

  test("what the policy or the user denies stays closed, and so does the machine's loopback in every spelling", () => {
    expect(rows).toMatchObject({ denied: '', local: '', secret: '' });
    // Only the client has a --settings flag.
    expect(rows.flag).toBe(way === 'client' ? '' : 'far far far');
  });

  test("the company's proxy gets the unlisted hosts that its no-proxy list leaves to it, and nothing else", () => {
    expect(rows.upstream).toBe('company far far');
    expect(results.rows.after.split('\n')).toEqual([
      'http://vendor.example.org/',
      'vendor.example.org:80',
      'vendor.example.org:80',
    ]);
  });

  test('just the unlisted hosts that were let through are recorded as would-block, and denied ones as blocked', () => {
    const recorded = JSON.parse(results.recorded.after) as { target: string; outcome: string }[];
    const having = (outcome: string) =>
      recorded.filter((row) => row.outcome === outcome).map((row) => row.target);
    expect(
      having('would-block')
        .filter((target) => !target.startsWith('flag.'))
        .sort(),
    ).toEqual(
      ['http.example.net', 'socks.example.net', 'tunnel.example.net', 'vendor.example.org'].map(
        (host) => `${host}:80`,
      ),
    );
    expect(having('blocked')).toEqual(expect.arrayContaining(['denied.example.net:80', '127.0.0.1:3001']));
  });

  test('the next command of the same session follows a switch either way', () => {
    expect(results.enforced.stdout.match(/^far$/gm)).toHaveLength(1);
    expect(results.learningAgain.stdout.match(/^far$/gm)).toHaveLength(3);
  });

  test('a proxy that ended starts again, and with no broker the listed hosts still answer', () => {
    expect(results.recorded.stdout).toBe('far');
    expect(results.brokerGone.stdout.match(/^far$/gm)).toHaveLength(way === 'client' ? 2 : 3);
  });
});
