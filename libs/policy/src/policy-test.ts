// The tests written in a policy: their form, and how a child inherits them.
import {
  error,
  isJsonObject,
  platformSchema,
  TARGET_NAMES,
  quoted,
  warning,
  type Json,
  type Remark,
} from '@lockstep/model';
import { lineOf, parseEndpoint } from '@lockstep/settings';
import type { ExtensionProbe, Probe } from '@lockstep/targets';
import * as z from 'zod';
import { commandSchema } from './extensions/rules.js';
import { isCommentKey } from './spelling.js';

const text = z.string().min(1).max(4096);
const name = z.string().min(1).max(200).optional();
const platforms = z
  .array(platformSchema.exclude(['windows']))
  .min(1)
  .optional();
const targets = z.array(z.enum(TARGET_NAMES)).min(1).optional();
const common = { name, platforms, targets };
const access = z.enum(['allowed', 'blocked']);
const endpoint = text.refine(
  (target) => /^unix:./.test(target) || parseEndpoint(target) !== null,
  'expected HOST, HOST:PORT or unix:PATH',
);

const host = text.refine((target) => parseEndpoint(target) !== null, 'expected HOST or HOST:PORT');
const confinement = z.enum(['sandboxed', 'unsandboxed']);
/** Beside `connect`, `read` or `write`: the hook or MCP server that tries it, in place of a shell command. */
const extension = commandSchema.optional();

const FORMS = {
  connect: z.strictObject({ ...common, connect: endpoint, extension, expect: access }),
  read: z.strictObject({ ...common, read: text, extension, expect: access }),
  write: z.strictObject({ ...common, write: text, extension, expect: access }),
  command: z.strictObject({ ...common, command: text, expect: confinement }),
  fetch: z.strictObject({ ...common, fetch: host, expect: access }),
  extension: z.strictObject({ ...common, extension: commandSchema, expect: confinement }),
};
export const TEST_KINDS = ['connect', 'read', 'write', 'command', 'fetch', 'extension'] as const;
export const policyTestSchema = z.union(TEST_KINDS.map((kind) => FORMS[kind]));
export type PolicyTest = z.infer<typeof policyTestSchema>;

/** What a test tries. */
export function probeOf(test: PolicyTest): Probe | ExtensionProbe {
  if ('command' in test) return { kind: 'command', target: test.command };
  if ('fetch' in test) return { kind: 'fetch', target: test.fetch };
  const by = test.extension && { extension: lineOf(test.extension) };
  if ('connect' in test) return { kind: 'connect', target: test.connect, ...by };
  if ('read' in test) return { kind: 'read', target: test.read, ...by };
  if ('write' in test) return { kind: 'write', target: test.write, ...by };
  return { kind: 'extension', target: lineOf(test.extension) };
}

/** A test with no `name` goes by what it tries, as in `read ~/.kube/config`. */
export function testName(test: PolicyTest): string {
  return test.name ?? probeText(test);
}

export function probeText(test: PolicyTest): string {
  const probe = probeOf(test);
  return `${probe.kind} ${probe.target}${'extension' in probe ? ` by ${probe.extension}` : ''}`;
}

/** The well-formed tests, each with its position in the file's list. */
export function readTests(written: Json[], remarks: Remark[]): Map<PolicyTest, number> {
  const names = new Set<string>();
  const tests = written.flatMap((item, index): [PolicyTest, number][] => {
    const at = ['tests', index];
    const [kind, other] = TEST_KINDS.filter((key) => isJsonObject(item) && Object.hasOwn(item, key));
    if (kind === undefined || (other !== undefined && other !== 'extension') || !isJsonObject(item)) {
      const message = `A test has exactly one of ${TEST_KINDS.join(', ')}, and expect.`;
      remarks.push(
        error('invalid-test', at, message, 'Write it as { read: ~/.kube/config, expect: blocked }.'),
      );
      return [];
    }
    const result = FORMS[kind].safeParse(
      Object.fromEntries(Object.entries(item).filter(([key]) => !isCommentKey(key))),
    );
    if (!result.success) {
      for (const { path, message } of result.error.issues) {
        const key = path.map(String);
        remarks.push(
          error('invalid-test', [...at, ...key], `In this test's ${key[0] ?? 'keys'}: ${message}.`),
        );
      }
      return [];
    }
    const title = testName(result.data);
    if (names.has(title)) {
      remarks.push(
        error('duplicate-test', at, `Two tests are called ${quoted(title)}.`, 'Rename or remove one.'),
      );
    }
    names.add(title);
    return [[result.data, index]];
  });
  return new Map(tests);
}

/** A child keeps each test that holds something shut, unless it waives it. What a parent allows, a child may close. */
export function inheritTests(
  ofParent: readonly PolicyTest[],
  own: ReadonlyMap<PolicyTest, number>,
  waive: readonly string[],
  remarks: Remark[],
): PolicyTest[] {
  const binding = ofParent.filter(({ expect }) => expect === 'blocked' || expect === 'sandboxed');
  const names = new Set(binding.map(testName));
  waive.forEach((waived, index) => {
    if (names.has(waived)) return;
    const message = `No inherited test is called ${quoted(waived)}, so nothing is waived.`;
    remarks.push(warning('unknown-waiver', ['waive', index], message, 'Correct the name, or remove it.'));
  });
  const waived = new Set(waive);
  const kept = binding.filter((test) => !waived.has(testName(test)));
  const byProbe = new Map(kept.map((test) => [probeText(test), test]));
  const added = [...own].filter(([test, index]) => {
    const inherited = byProbe.get(probeText(test));
    if (inherited && inherited.expect !== test.expect) {
      const title = quoted(testName(inherited));
      const message = `This contradicts the inherited test ${title}, which expects ${inherited.expect}.`;
      remarks.push(
        error('conflicting-test', ['tests', index], message, `If that is meant, list ${title} under waive.`),
      );
    }
    return !inherited || (inherited.expect === test.expect && testName(inherited) !== testName(test));
  });
  return [...kept, ...added.map(([test]) => test)];
}
