import { expect, test } from 'vitest';
import { withProposed } from './proposed.js';

const allow = { path: ['settings', 'sandbox', 'network', 'allowedDomains'], append: 'b.example.com' };
const learn = { path: ['learn'], set: true };
const yaml = (text: string) => ({ file: 'web.yaml', text });
const POLICY = `name: web
settings:
  sandbox:
    network:
      # Ours
      allowedDomains:
        - a.example.com # the wiki
`;

test('a proposed entry joins its list once, and comments stay', () => {
  const text = `${POLICY}        - b.example.com\n`;
  expect(withProposed(yaml(POLICY), allow)).toBe(text);
  expect(withProposed(yaml(text), allow)).toBe(text);
});

test("bare settings take a setting, and none of a policy's own keys", () => {
  const bare = { file: 'web.json', text: '{ "sandbox": {} }' };
  expect(JSON.parse(withProposed(bare, allow)!)).toEqual({
    sandbox: { network: { allowedDomains: ['b.example.com'] } },
  });
  expect(withProposed(bare, learn)).toBeNull();
  expect(withProposed(yaml(POLICY), learn)).toContain('name: web\nlearn: true\nsettings:');
});

test('a text that is half written is left alone', () => {
  expect(withProposed(yaml(`${POLICY}  env: [`), allow)).toBeNull();
});
