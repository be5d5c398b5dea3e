// The organisation's policies: the baseline, one for each team, and a large one.
import type { PolicyUpload } from '@lockstep/protocol';
import { stringify } from 'yaml';
import { times } from './dice.js';

function upload(name: string, hosts: string[], denyRead: string[], more: object): PolicyUpload {
  const sandbox = { network: { allowedDomains: hosts }, filesystem: { denyRead } };
  const policy = { name, extends: 'baseline', match: { team: name }, priority: 10, ...more };
  return { file: `${name}.yaml`, text: stringify({ ...policy, settings: { sandbox } }) };
}

/** `added` names a further host, which makes it a widening change. The first team's policy learns. */
export function teamPolicy(team: number, added?: string): PolicyUpload {
  const hosts = times(3 + ((team * 7) % 20), (index) => `svc${index}.team-${team}.example.com`);
  const more = team === 0 ? { learn: true, waive: ['an unlisted host'] } : {};
  return upload(`team-${team}`, added ? [...hosts, `${added}.example.com`] : hosts, [`~/team-${team}`], more);
}

/** 200 domains and 20 paths at the small size. Each `edition` has one host of its own. */
export function platformPolicy(scale: number, edition: number | string): PolicyUpload {
  const hosts = times(200 * scale, (index) => {
    const host = `${['api', 'cdn', 'git', 'repo'][index % 4]}.vendor${index}.example.${index % 3 ? 'com' : 'net'}`;
    return index % 10 === 9 ? `*.${host}` : index % 10 === 5 ? `${host}:8443` : host;
  });
  const paths = times(20 * scale, (index) => `${index % 2 ? '~/.config' : '/srv'}/vault-${index}`);
  return upload('platform', [...hosts, `edition-${edition}.example.com`], paths, {});
}
