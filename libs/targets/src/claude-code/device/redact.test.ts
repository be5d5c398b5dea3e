import { expect, test } from 'vitest';
import { evaluateDevice } from './evaluate.js';

function shownValues(sandbox: any) {
  const sources: any = [
    { scope: 'user', file: '/home/dev/.claude/settings.json', state: 'read', settings: { sandbox } },
  ];
  const users = [{ name: 'dev', home: '/home/dev', sources, projects: [], gaps: [] }];
  const rest = { managed: [], writable: [], strays: [], clients: [], gaps: [] };
  const { findings } = evaluateDevice({
    platform: 'linux',
    policy: null,
    sandbox: { state: 'available' },
    users,
    ...rest,
  });
  expect(JSON.stringify(findings)).not.toMatch(/secret/i);
  return findings.map(({ value }) => value);
}

test.each([
  ['docker compose up *', 'docker compose up *'],
  ['/opt/bin/tool:*', '/opt/bin/tool:*'],
  ['TOKEN=secret deploy *', '…'],
  ['mysql -psecret *', 'mysql …'],
  ['deploy --token secret', 'deploy --token …'],
  ['curl -H "Authorization: Bearer SECRET" *', 'curl …'],
])('the exclusion %s is reported as %s', (pattern, shown) => {
  expect(shownValues({ excludedCommands: [pattern] })).toEqual([shown]);
});

test.each([
  ['*.a.example:443', '*.a.example:443'],
  ['https://dev:secret@a.example', undefined],
  ['https://a.example/hook?token=secret', undefined],
])('the host %s is reported as %s', (host, shown) => {
  expect(shownValues({ network: { allowedDomains: [host] } })).toEqual([shown]);
});
