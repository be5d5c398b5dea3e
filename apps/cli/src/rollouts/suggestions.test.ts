import { compilePolicies } from '@lockstep/policy';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { suggestionsFor, suggestionsYaml } from './suggestions.js';

const HOSTS = 'sandbox.network.allowedDomains';
const text = JSON.stringify({
  sandbox: { enabled: true, network: { deniedDomains: ['*.denied.example.com'] } },
});
const { content } = compilePolicies([{ file: 'a.json', text }], []).policies[0];
const stopped = (key: string, value?: unknown) => ({
  key,
  value,
  reason: '',
  people: 2,
  devices: 1,
  examples: [],
});

test('only a host that the checks have nothing against is left to paste', () => {
  const suggestions = suggestionsFor(
    [
      stopped(HOSTS, 'api.example.com'),
      stopped(HOSTS, '*.amazonaws.com'),
      stopped(HOSTS, '*'),
      stopped(HOSTS, 'a.denied.example.com'),
      stopped('permissions.allow', 'WebFetch(domain:docs.example.com)'),
      stopped('permissions.allow', 'Bash(*)'),
      stopped('sandbox.excludedCommands', 'docker *'),
      stopped('sandbox.filesystem.allowRead', '~/.aws'),
      stopped('sandbox.enabled', false),
      stopped('hooks'),
    ],
    content,
  );
  const yaml = suggestionsYaml(suggestions, []);
  expect(parse(yaml).settings).toEqual({
    sandbox: { network: { allowedDomains: ['api.example.com'] } },
    permissions: { allow: ['WebFetch(domain:docs.example.com)'] },
  });
  expect(yaml.match(/RISKY/g)).toHaveLength(7);
  expect(yaml).toContain('"hooks": 2 people on 1 device');
});

test("a user's text stays one value, or inside its comment", () => {
  const unit = fc.constantFrom(...Array.from('\n\r\u0085\u2028\u001b\u202e"\'\\#:-*&!{ a😀'));
  fc.assert(
    fc.property(fc.string({ unit }), (value) => {
      const entry = { key: HOSTS, value, people: 1, devices: 1, source: 'settings' as const };
      const yaml = suggestionsYaml(
        [
          { ...entry, risk: null },
          { ...entry, risk: value },
          { ...entry, key: value, risk: '' },
          { ...entry, key: 'extensions.mcpServers', extension: value, risk: value },
        ],
        [value],
      );
      expect(yaml).toMatch(/^[ -~\n]*$/);
      expect(parse(yaml)).toEqual({ settings: { sandbox: { network: { allowedDomains: [value] } } } });
    }),
    { seed: 1 },
  );
});
