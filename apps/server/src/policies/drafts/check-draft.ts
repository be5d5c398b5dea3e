import { mapLocks, type PolicyContent, type Problem } from '@lockstep/model';
import {
  compilePolicies,
  expectedLocksOf,
  explainAddition,
  lineageOf,
  testName,
  unmetTests,
  type PolicySource,
  type PolicyTest,
} from '@lockstep/policy';
import type { DraftCheck, ExplainedHardening } from '@lockstep/protocol';

/** Errors that stop a publish and leave no doubt about what the settings mean. */
const BESIDE_THE_SETTINGS = new Set(['test-failed', 'ambiguous-match']);

interface CompiledDraft extends Pick<DraftCheck, 'ok' | 'problems' | 'descendantProblems'> {
  /** Null while an error leaves it in doubt. */
  content: PolicyContent | null;
}

export function compileDraft(draft: PolicySource, published: readonly PolicySource[]): CompiledDraft {
  // Two policies may come from files of one name, and a problem tells its policy only by its file.
  const apart = published.map((source) =>
    source.file === draft.file ? { ...source, file: `${source.name}/${source.file}` } : source,
  );
  const { ok, problems: all, policies } = compilePolicies([draft], apart);
  const isOwn = ({ file }: Problem): boolean => file === draft.file;
  const problems = all.filter(isOwn);
  const sound = problems.every(({ severity, code }) => severity !== 'error' || BESIDE_THE_SETTINGS.has(code));
  return {
    ok,
    problems,
    descendantProblems: all.filter((problem) => !isOwn(problem)),
    content: (sound && policies.find(({ given }) => given)?.content) || null,
  };
}

export function checkDraft(
  draft: PolicySource,
  published: readonly PolicySource[],
): Omit<DraftCheck, 'current' | 'parent'> & { extends: string | null } {
  const { content, ...findings } = compileDraft(draft, published);
  if (!content) return { ...findings, ...lineageOf(draft), resolved: null };
  const { locks } = expectedLocksOf(content);
  const tests = content.tests as PolicyTest[];
  const failures = findings.ok ? [] : unmetTests(content, tests).filter(({ fails }) => fails);
  return {
    ...findings,
    name: content.name,
    extends: content.extends,
    resolved: {
      settings: content.settings,
      hardening: explainHardening(content),
      extensions: content.extensions,
      locks: mapLocks((name) => ({ ...locks[name], open: locks[name].routes.map(({ key }) => key) })),
      tests: tests.map((test) => ({
        name: testName(test),
        expect: test.expect,
        failure: failures.find((failure) => failure.test === test)?.message ?? null,
      })),
    },
  };
}

export function explainHardening({ hardening, additions }: PolicyContent): ExplainedHardening {
  return {
    level: hardening,
    additions: additions.map((addition) => ({ ...addition, why: explainAddition(addition) })),
  };
}
