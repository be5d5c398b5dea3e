// A proof of a policy that learns, on srt.
import { join } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { prove, srtRunner, verifyBundle } from '@lockstep/proof';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/programs.js';

function policy(learn: boolean) {
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    network: {
      allowManagedDomainsOnly: true,
      allowedDomains: ['a.example.com'],
      deniedDomains: ['b.example.com'],
    },
    filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/secrets'] },
  };
  const tests = [{ name: 'unlisted', connect: 'c.example.com', expect: 'blocked' }];
  const text = JSON.stringify({ name: 'p', learn, tests, settings: { sandbox } });
  return compilePolicies([{ file: 'p.json', text }], []).policies[0]!.content;
}

test('it shows unlisted hosts opening and denied ones staying closed, and proves every lock but the domain lock', async () => {
  const policies = { before: policy(false), after: policy(true) };
  const runner = srtRunner(join(CHECKOUT, 'dist/apps/cli/prover.cjs'), {
    agent: join(CHECKOUT, 'dist/apps/agent'),
  });
  const { proof, files } = await prove(policies, runner, { extent: 'brief' });
  expect([proof.verdict, proof.gaps]).toEqual(['sufficient', []]);
  expect(proof.locks).toEqual({
    sandbox: 'proved',
    domains: 'off',
    readPaths: 'proved',
    failIfUnavailable: 'proved',
  });
  const seen = (title: string) => {
    const { before, after } = proof.rows.find((row) => row.title === title)!.observed;
    return `${before?.outcome}, ${after?.outcome}`;
  };
  expect(seen('A host that is on no list')).toBe('blocked, allowed');
  expect(seen("A project's hook asks for a host that is on no list")).toBe('blocked, allowed');
  expect(seen('The denied host b.example.com')).toBe('blocked, blocked');
  expect(files.get('matrix.md')).toContain('The policy is learning');
  expect(verifyBundle(files, policies)).toMatchObject({ verdict: 'sufficient', problems: [] });
});
