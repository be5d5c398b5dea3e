// The fleet's labels and policies: the baseline, and three teams' policies that extend it.
import { readFileSync } from 'node:fs';
import type { Labels } from '@lockstep/model';

const TEAMS = 40;
const SITES = ['berlin', 'lagos', 'lima', 'osaka', 'pune', 'remote', 'toronto'];
const TEAMS_WITH_POLICIES = ['team-1', 'team-2', 'team-3'];

/** The name of a device's policy is at its number, modulo their count. */
export const POLICY_NAMES = Array.from({ length: TEAMS }, (_, team) =>
  TEAMS_WITH_POLICIES.includes(`team-${team}`) ? `team-${team}` : 'baseline',
);

/** No two devices have the same labels. */
export function labelsOf(number: number): Labels {
  const site = SITES[number % SITES.length] ?? '';
  return { simulated: 'true', team: `team-${number % TEAMS}`, site, asset: `a-${number}` };
}

/** Each revision allows another host in the baseline, so it changes every device's policy. */
export function policyFiles(revision: number): { file: string; text: string }[] {
  const baseline = readFileSync('policies/baseline.yaml', 'utf8').replace(
    '- git.example.com',
    `$&\n        - git-${revision}.example.com`,
  );
  const teams = TEAMS_WITH_POLICIES.map((name) => {
    const settings = { sandbox: { network: { allowedDomains: [`${name}.example.com`] } } };
    const policy = { name, extends: 'baseline', match: { team: name }, priority: 10, settings };
    return { file: `${name}.yaml`, text: JSON.stringify(policy) };
  });
  return [{ file: 'baseline.yaml', text: baseline }, ...teams];
}
