import type { PolicyContent } from '@lockstep/model';
import { formatDomainPattern, parseEndpoint } from '@lockstep/settings';
import { TARGETS } from '@lockstep/targets';
import { expect, test } from 'vitest';
import { compilePolicies } from '../compile.js';
import { Askers, type AskedHost } from './askers.js';
import { EntryDrafter } from './host-entry.js';
import { HostRules, type HostRequest } from './host-rules.js';
import { suggestEntries } from './suggest-entries.js';

function policy(header: object = {}, network: object = {}, more: object = {}): PolicyContent {
  const lists = { allowedDomains: ['git.acmecorp.test'], deniedDomains: ['prod.closed.test'], ...network };
  const settings = {
    sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, ...lists } },
    ...more,
  };
  const text = JSON.stringify({ name: 'p', ...header, settings });
  const { problems, policies } = compilePolicies([{ file: 'p.json', text }], []);
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  return policies[0].content;
}

const request = (target: string, more: Partial<HostRequest> = {}): HostRequest => ({
  ...parseEndpoint(target)!,
  kind: 'connect',
  ...more,
});
const everyone = new Askers();
const person = (user: string, cutShort = false) => everyone.add({ id: user, hostname: user }, user, cutShort);
const [ann, bo, cy, flooder] = [person('ann'), person('bo'), person('cy'), person('flooder', true)];
const sharedDevice = { id: 'shared', hostname: 'shared' };
const onOneDevice = ['ann', 'bo', 'cy'].map((user) => everyone.add(sharedDevice, user, false));
const asked = (target: string, askers: number[], more: Partial<HostRequest> = {}): AskedHost => ({
  ...request(target, more),
  askers,
  count: askers.length,
});
const drafter = new EntryDrafter(
  policy({
    tests: [
      { name: 'stays shut', connect: 'shut.guarded.test', expect: 'blocked' },
      { connect: 'forge.test:22', expect: 'blocked' },
    ],
  }),
);
function suggestFirst(limit: number, hosts: AskedHost[], dismissed: string[] = []) {
  const closed = dismissed.map((each) => ({ reach: 'exact' as const, ...parseEndpoint(each)! }));
  const steps = suggestEntries(drafter, { hosts, askers: everyone }, closed, limit);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}
const suggest = (hosts: AskedHost[], ...dismissed: string[]) => suggestFirst(100, hosts, dismissed).entries;
const valuesOf = (hosts: AskedHost[], ...dismissed: string[]) =>
  suggest(hosts, ...dismissed).map(({ value }) => value);
const siblings = (parent: string, askers = [ann, bo, cy]) =>
  ['api', 'cdn', 'auth'].map((label) => asked(`${label}.${parent}`, askers));

test('a verdict agrees with explain, for commands, WebFetch and an extension', () => {
  const extensions = {
    webFetch: ['docs.test'],
    mcpServers: [{ command: ['tracker'], allowedDomains: ['mcp.test'] }],
  };
  const network = {
    allowedDomains: ['*.a.test', 'b.test:8443'],
    deniedDomains: ['no.a.test', 'x.a.test:80'],
  };
  const permissions = { allow: ['WebFetch(domain:rule.test)'], deny: ['WebFetch(domain:bad.a.test)'] };
  const hosts =
    `a.test x.a.test x.a.test:80 no.a.test bad.a.test b.test b.test:8443 docs.test mcp.test rule.test
    127.0.0.1:5432 127.0.0.1:5433`.split(/\s+/);
  const seen = new Set<string>();
  for (const confine of [true, false]) {
    const content = policy({ extensions: { ...extensions, confine }, localPorts: [5432] }, network, {
      permissions,
    });
    const [rules, client] = [
      new HostRules(content),
      TARGETS['claude-code'].evaluate(content, { platform: 'linux' }),
    ];
    for (const target of hosts) {
      for (const way of [
        { kind: 'connect' },
        { kind: 'fetch' },
        { kind: 'connect', extension: 'tracker' },
      ] as const) {
        const verdict = rules.verdict(request(target, way));
        seen.add(verdict);
        expect(
          verdict === 'listed' || verdict === 'unbound' ? 'allowed' : 'blocked',
          `${target} ${JSON.stringify(way)} ${confine}`,
        ).toBe(client.explain({ ...way, target }).outcome);
      }
    }
  }
  expect(seen.size).toBe(4);
});

test('learning lets through neither a denied host nor a local address', () => {
  const rules = new HostRules(policy({ learn: true }));
  const hosts = ['new.test', 'prod.closed.test', 'localhost:5432', '169.254.1.1:80'];
  expect(hosts.map((each) => rules.verdict(request(each)))).toEqual([
    'learned',
    'denied',
    'unlisted',
    'unlisted',
  ]);
});

test('what a draft takes off the list, or denies inside it, is named', () => {
  const before = new HostRules(policy({}, { allowedDomains: ['*.a.test', 'gone.test', 'x.kept.test'] }));
  const after = { allowedDomains: ['*.a.test', '*.kept.test'], deniedDomains: ['db.a.test', 'other.test'] };
  expect(before.closedBy(new HostRules(policy({}, after))).map(formatDomainPattern)).toEqual([
    'gone.test',
    'db.a.test',
  ]);
  expect(before.closedBy(before)).toEqual([]);
});

test.each([
  ['api.vendor.test:443', {}, 'sandbox.network.allowedDomains', 'api.vendor.test'],
  ['api.vendor.test:80', {}, 'sandbox.network.allowedDomains', 'api.vendor.test'],
  ['api.vendor.test:8443', {}, 'sandbox.network.allowedDomains', 'api.vendor.test:8443'],
  ['forge.test:443', {}, 'sandbox.network.allowedDomains', 'forge.test:443'],
  ['docs.vendor.test:443', { kind: 'fetch' }, 'extensions.webFetch', 'docs.vendor.test'],
  ['api.vendor.test:443', { extension: 'tracker' }, 'extensions.mcpServers', 'api.vendor.test'],
  ['[::1]:5432', {}, 'localPorts', 5432],
] as const)('%s %o goes under %s', (target, way, key, value) => {
  expect(drafter.entryFor(request(target, way))).toEqual({ key, value, risks: [] });
});

test.each([
  ['denied', 'prod.closed.test'],
  ['tested', 'shut.guarded.test'],
  [
    'address',
    '192.0.2.7 [2001:db8::1] 3221225991 169.254.169.254:80 app.localhost:3000 metadata.google.internal',
  ],
  ['port', 'localhost:2375 localhost:80 localhost:49731 vendor.test:22 vendor.test:853'],
  ['paste', 'pastebin.com gist.github.com paste.vendor.test'],
  ['tunnel', 'team.ngrok-free.app a-b.trycloudflare.com'],
  ['dynamic-dns', 'home.duckdns.org'],
  ['webhook', 'webhook.site hooks.slack.com mine.workers.dev'],
  ['upload', 'transfer.sh content.dropboxapi.com'],
  [
    'storage',
    's3.amazonaws.com logs.s3.eu-west-1.amazonaws.com a.blob.core.windows.net storage.googleapis.com',
  ],
  ['dns', 'dns.google mozilla.cloudflare-dns.com doh.vendor.test'],
  ['punycode', 'xn--bcher-kva.test'],
  ['look-alike', 'g1thub.com gihtub.com github.co github.com.login.test acrnecorp.test api.acme-corp.test'],
  ['random', 'a8f3k2m9x7q1.vendor.test mzxwgytbkjqhsdfrtn.vendor.test 0123456789abcdef0123.vendor.test'],
  [
    undefined,
    `api.github.com gitlab.com user.github.io wiki.acmecorp.test acmecorp.example notpastebin.com www.google.com.au
     ec2.us-east-1.amazonaws.com developer.mozilla.org i18n-strings.k8s.vendor.test documentation.readthedocs.io wiki`,
  ],
])('the risk %s is found in %s', (code, targets) => {
  for (const target of targets.split(/\s+/))
    expect(
      drafter.entryFor(request(target)).risks.map((risk) => risk.code),
      target,
    ).toEqual(code ? [code] : []);
});

test('hosts rank by people, without what is listed or dismissed, and a flood comes last and is flagged', () => {
  const entries = suggest(
    [
      { ...asked('flood.test', [flooder]), count: 9999 },
      { ...asked('busy.test', [ann]), count: 999 },
      asked('common.test', [ann, flooder]),
      asked('common.test:80', [ann, bo]),
      asked('common.test:8443', [ann]),
      asked('common.test', [cy], { kind: 'fetch' }),
      asked('git.acmecorp.test', [ann, bo]),
      asked('noise.test', [ann, bo]),
    ],
    'noise.test:443',
  );
  expect(entries.map(({ value, people, risks }) => [value, people, risks[0]?.code])).toEqual([
    ['common.test', 4, undefined],
    ['busy.test', 1, undefined],
    ['flood.test', 1, 'cut-short'],
  ]);
});

test('a limit gives the head of the whole list, and a person on two devices counts once', () => {
  const crowd = [ann, bo, cy, ...onOneDevice, flooder];
  const hosts = Array.from({ length: 60 }, (_, n) =>
    asked(`site${n}.test`, crowd.slice(n % 7, (n % 7) + 1 + ((n * 5) % 6))),
  );
  const { entries } = suggestFirst(100, hosts);
  for (const limit of [1, 2, 7, 29])
    expect(suggestFirst(limit, hosts)).toEqual({ total: 60, entries: entries.slice(0, limit) });
  expect(suggest([asked('all.test', crowd), asked('all.test:80', [ann])])).toMatchObject([
    {
      people: 4,
      devices: 5,
      count: 8,
      examples: ['ann', 'bo', 'cy', 'shared', 'shared'].map((id) => ({ id })),
    },
  ]);
});

test('several siblings and several people make a wildcard, which leaves the name itself apart', () => {
  const entries = suggest([
    ...siblings('vendor.test'),
    asked('a.b.vendor.test', [flooder, ann]),
    asked('vendor.test', [bo]),
  ]);
  expect(entries).toMatchObject([
    {
      value: '*.vendor.test',
      people: 4,
      risks: [],
      covers: ['api.vendor.test', 'auth.vendor.test', 'cdn.vendor.test'],
    },
    { value: 'vendor.test' },
  ]);
  expect(valuesOf(siblings('vendor.co.uk'))).toEqual(['*.vendor.co.uk']);
});

test.each([
  ...`com test co.uk github.io mine.github.io herokuapp.com cloudfront.net us-east-1.amazonaws.com slack.com
    atlassian.net google.com github.com closed.test guarded.test`
    .split(/\s+/)
    .map((parent): [string, AskedHost[]] => [`over ${parent}`, siblings(parent)]),
  ['for two siblings', siblings('vendor.test').slice(1)],
  ['for two people and a flood', siblings('vendor.test', [ann, bo, flooder])],
  ['for accounts of one device', siblings('vendor.test', onOneDevice)],
  [
    'for siblings that one person added',
    [...siblings('vendor.test', [ann]), asked('www.vendor.test', [bo, cy])],
  ],
  ['over a risky host', [...siblings('vendor.test'), asked('paste.eu.vendor.test', [ann])]],
  ['over a dismissed host', siblings('quiet.test')],
])('there is no wildcard %s', (_, hosts) => {
  const values = valuesOf(hosts, 'ads.quiet.test:443');
  expect(values).toHaveLength(hosts.length);
  expect(values.join()).not.toContain('*');
});
