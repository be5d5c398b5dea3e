import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  countFindings,
  findingGroupsSchema,
  groupFindings,
  groupsThatFit,
  ungroupFindings,
} from './finding-groups.js';
import type { Finding } from './finding.js';

const DOCKER: Finding = {
  user: 'dev',
  file: '/src/0/.claude/settings.json',
  scope: 'project',
  key: 'sandbox.excludedCommands',
  value: 'docker *',
  effect: 'widens',
  lock: 'sandbox',
  message: 'It gives commands a way out.',
};
const inProjects = (count: number, make = (file: string): Finding => ({ ...DOCKER, file })): Finding[] =>
  Array.from({ length: count }, (_, index) => make(`/src/${index}/.claude/settings.json`));

test('the same finding in 200 projects is one entry, also where its message names the file', () => {
  const damaged = inProjects(200, (file) => ({ ...DOCKER, file, key: '', message: `${file} is damaged.` }));
  const findings = [...inProjects(200), ...damaged, { ...DOCKER, user: 'other' }];
  const groups = groupFindings(findings);
  expect(groups.map(({ otherFiles }) => otherFiles?.length)).toEqual([199, 199, undefined]);
  expect(ungroupFindings(findingGroupsSchema.parse(groups))).toEqual(findings);
});

test('grouping loses no finding and changes none', () => {
  const text = fc.constantFrom('', 'a', 'b', 'a b', 'aa', '$&');
  const finding = fc.record(
    {
      user: fc.constantFrom('dev', null),
      file: text,
      message: text,
      value: fc.constantFrom(null, 'a'),
      remedy: fc.constant('Remove it.'),
      lastSeenAt: fc.constant('2027-01-01T00:00:00Z'),
    },
    { requiredKeys: ['user', 'file', 'message'] },
  );
  const sorted = (all: Finding[]): string[] =>
    all.map((each) => JSON.stringify(each, Object.keys(each).sort())).sort();
  const { value: _value, ...base } = DOCKER;
  fc.assert(
    fc.property(fc.array(finding, { size: 'medium' }), (parts) => {
      const findings = parts.map((part) => ({ ...base, ...part }));
      const groups = groupFindings(findings);
      expect(sorted(ungroupFindings(groups))).toEqual(sorted(findings));
      expect(countFindings(groups)).toBe(findings.length);
    }),
    { seed: 1 },
  );
});

test('a finding in thousands of files pushes no other out of a report', () => {
  const groups = groupFindings([...inProjects(5000), { ...DOCKER, value: 'kubectl *' }]);
  const kept = groupsThatFit(groups, 10_000);
  expect(kept.map(({ value }) => value)).toEqual(['docker *', 'kubectl *']);
  expect(JSON.stringify(kept).length).toBeLessThanOrEqual(10_001);
  expect(countFindings(kept)).toBeGreaterThan(250);
  expect(groupsThatFit(groups, 1_000_000)).toEqual(groups);
});

test('a reader refuses groups that would unfold into gigabytes, and an agent makes none', () => {
  const flood = [{ ...DOCKER, message: 'x'.repeat(100_000), otherFiles: Array<string>(50_000).fill('a') }];
  expect(findingGroupsSchema.safeParse(flood).success).toBe(false);
  expect(findingGroupsSchema.safeParse(groupsThatFit(flood, 700_000)).success).toBe(true);
});
