// How `check` and `diff` grow with a policy, without the program's start-up. Run: npx tsx bench/authoring.ts
import { compilePolicies, diffPolicies, expectedLocksOf, type PolicySource } from '@lockstep/policy';
import type { PolicyContent } from '@lockstep/model';
import { stringify } from 'yaml';

const [MOST_MS, MOST_GROWTH] = [1000, 12];

const times = (length: number, make: (n: number) => string): string[] =>
  Array.from({ length }, (_, n) => make(n));

function source(allowedDomains: string[], filesystem: Record<string, string[]>): PolicySource {
  const sandbox = {
    enabled: true,
    network: { allowManagedDomainsOnly: true, allowedDomains },
    filesystem: { allowManagedReadPathsOnly: true, ...filesystem },
  };
  const tests = [{ connect: 'unlisted.test', expect: 'blocked' }];
  return { file: 'bench.yaml', text: stringify({ settings: { sandbox }, tests }) };
}

/** From one `edition` to the next, every tenth entry changes. */
function sized(domains: number, edition: string): PolicySource {
  const id = (n: number): string => `${n}${n % 10 === 0 ? edition : ''}`;
  return source(
    times(domains, (n) => `${n % 4 === 0 ? '*.' : ''}host${id(n)}.example.com`),
    {
      denyRead: times(domains * 0.07, (n) => `~/.secret${id(n)}`),
      allowWrite: times(domains * 0.03, (n) => `~/.cache/tool${id(n)}`),
    },
  );
}

function compiled(policy: PolicySource): PolicyContent {
  const { ok, policies, problems } = compilePolicies([policy], []);
  if (!ok || !policies[0])
    throw new Error(JSON.stringify(problems.find(({ severity }) => severity === 'error')));
  return policies[0].content;
}

/** The median of three runs. */
function measure(work: () => unknown): number {
  const runs = [0, 1, 2].map(() => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return runs.sort((a, b) => a - b)[1] ?? NaN;
}

function report(line: string, met: boolean): void {
  console.log(`${line}${met ? '' : '  MISSED'}`);
  if (!met) process.exitCode = 1;
}

const commands: Record<string, (before: PolicySource, after: PolicySource) => unknown> = {
  check: (policy) => expectedLocksOf(compiled(policy)),
  diff: (before, after) => diffPolicies(compiled(before), compiled(after)),
};
for (const [name, run] of Object.entries(commands)) {
  const [small = NaN, large = NaN] = [1000, 10_000].map((domains) => {
    const [before, after] = [sized(domains, 'a'), sized(domains, 'b')];
    return measure(() => run(before, after));
  });
  report(`${name}, 1,000 domains and 100 paths: ${small.toFixed(0)} ms`, small < MOST_MS);
  report(
    `${name}, ten times that: ${large.toFixed(0)} ms (${(large / small).toFixed(1)}×)`,
    large / small <= MOST_GROWTH,
  );
}
const tangled = source([], {
  denyRead: times(500, (n) => `~/**/*.key${n}`),
  allowRead: times(500, (n) => `~/tools/${n % 2 ? '*/' : ''}public${n}`),
});
const elapsed = measure(() => compiled(tangled));
report(`500 wildcard denies and 500 carve-outs, checked: ${elapsed.toFixed(0)} ms`, elapsed < MOST_MS);
const content = compiled(tangled);
console.log(`their locks judged (no target): ${measure(() => expectedLocksOf(content)).toFixed(0)} ms`);
