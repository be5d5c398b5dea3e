import { renderCodex } from '@lockstep/targets';
import { expect, it } from 'vitest';
import { compile, contentOf, json, locked, yaml } from '../policy.fixture.js';
import { importPolicy } from './import.js';

const MODES = 'allowed_sandbox_modes = ["read-only", "workspace-write"]\n';
const NETWORK = '[experimental_network]\nenabled = true\n';

function imported(text, file = 'requirements.toml') {
  const { policy, notes } = importPolicy('p', { file, bytes: Buffer.from(text) });
  const content = contentOf(yaml(policy));
  // The first note says what the file is.
  return { content, sandbox: content.settings.sandbox, notes: notes.slice(1) };
}

it('gives back the requirements that a policy was rendered to', () => {
  const settings = locked({
    network: { allowedDomains: ['a.test', '*.b.test'], deniedDomains: ['x.b.test'] },
    filesystem: { denyRead: ['~/.kube', '/srv/keys'] },
  });
  const text = renderCodex({ settings });
  for (const saved of [text, text.replaceAll('\n', '\r\n'), Buffer.from(`\ufeff${text}`, 'utf16le')]) {
    const { content, notes } = imported(saved, 'stdin');
    expect([content.targets, renderCodex(content), notes]).toEqual([['claude-code', 'codex'], text, []]);
  }
});

it.each([
  `${NETWORK}domains = { "**.a.test" = "allow", "x.a.test" = "deny" }`,
  '[network_proxy]\nenabled = true\nallowed_domains = ["**.a.test", "a.test"]\ndenied_domains = ["x.a.test"]',
])('reads hosts in each form (%#)', (text) => {
  const { allowedDomains, deniedDomains } = imported(MODES + text).sandbox.network;
  expect([allowedDomains.toSorted(), deniedDomains]).toEqual([['*.a.test', 'a.test'], ['x.a.test']]);
});

it('opens no host of a table that was not in force', () => {
  const { sandbox, notes } = imported(`${MODES}[experimental_network]\nallowed_domains = ["a.test"]`);
  expect(sandbox.network?.allowedDomains ?? []).toEqual([]);
  expect(notes).toMatchObject([{ key: 'experimental_network' }]);
});

it.each([
  ['allowed_sandbox_modes = ["read-only"]', 'allowed_sandbox_modes', /wider/],
  ['[allowed_permission_profiles]\n":workspace" = true', 'allowed_permission_profiles', /wider/],
  [NETWORK, 'allowed_sandbox_modes', /allows full access/],
  [`${MODES}allowed_approval_policies = ["on-request"]`, 'allowed_approval_policies', /Left out/],
  [`${MODES}[mcp_servers.a]\ntoken = "hunter2"`, 'mcp_servers', /Left out/],
  [`${MODES}[permissions.mine]\nextends = ":workspace"`, 'permissions.mine', /Left out/],
  [`${MODES}${NETWORK}allow_local_binding = true`, 'experimental_network.allow_local_binding', /Left out/],
  [`${MODES}${NETWORK}unix_sockets = { "/a" = "allow" }`, 'experimental_network.unix_sockets', /no Unix/],
  [`${MODES}${NETWORK}allowed_domains = ["a.test:443"]`, 'sandbox.network.allowedDomains[0]', /port/],
  [`${MODES}permissions.filesystem.deny_read = ["./a"]`, 'permissions.filesystem.deny_read', /not denied/],
])('says how the effect of %j differs', (text, key, message) => {
  const { notes } = imported(text);
  expect(notes).toMatchObject([{ key, message: expect.stringMatching(message) }]);
  expect(JSON.stringify(notes)).not.toContain('hunter2');
});

it.each([
  ['model = "a"\nsandbox_mode = "read-only"', /config\.toml holds only defaults/],
  ['allowed_sandbox_modes = ["read-only", "danger-full-access"]', /none of Codex's requirements/],
  [`${MODES}token = "hunter2`, /^(?!.*hunter2).*not valid TOML at line 2/s],
  [`Our requirements\n${MODES}`, /not valid TOML at line 1/],
  [`a = ${'['.repeat(100_000)}`, /not valid TOML/],
  [`${MODES}#${'x'.repeat(1024 * 1024)}`, /more than 1 MiB/],
  ['allowed_sandbox_modes = "read-only"', /allowed_sandbox_modes must be a list/],
  [`${NETWORK}domains = { allow = ["a.test"] }`, /must be "allow" or "deny"/],
])('refuses what it cannot import, naming the cause (%#)', (text, cause) => {
  expect(() => imported(text)).toThrow(cause);
});

it.each([
  ['requirements.toml', `# ours\n\n${NETWORK}`, /Codex's requirements\.toml/, /policy import/],
  ['policy.yaml', MODES, /Codex's requirements\.toml/, /policy import/],
  ['config.toml', 'sandbox_mode = "read-only"', /Codex's config\.toml/, /targets: \[claude-code, codex\]/],
  ['p.toml', '[sandbox]\nenabled = true', /This is TOML/, /YAML/],
])('check says what the TOML in %s is', (file, text, message, fix) => {
  expect(compile({ file, text }).problems).toMatchObject([
    { code: 'syntax', message: expect.stringMatching(message), fix: expect.stringMatching(fix) },
  ]);
});

it('still reads a policy that only has the name or a line of a TOML file', () => {
  expect(compile(json({ settings: locked() }, 'p.toml')).ok).toBe(true);
  expect(compile(yaml('description: |\n  a = b\nsettings: {}', 'p.toml')).ok).toBe(true);
});
