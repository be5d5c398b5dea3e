import { mapLocks, PLATFORMS, type PolicyContent, type Problem } from '@lockstep/model';
import {
  expectedLocksOf,
  explainAddition,
  lineageOf,
  testName,
  unmetTests,
  type Compilation,
  type PolicySource,
  type PolicyTest,
} from '@lockstep/policy';
import type { DraftCheck, ExplainedHardening, PlatformAnswer, Question } from '@lockstep/protocol';
import { parseEndpoint } from '@lockstep/settings';
import { explainOnSample, type ExtensionProbe, type Probe } from '@lockstep/targets';
import { invalidField } from '../../platform/index.js';

/** Errors that stop a publish and leave no doubt about what the settings mean. */
const BESIDE_THE_SETTINGS = new Set(['test-failed', 'ambiguous-match']);

interface CompiledDraft extends Pick<DraftCheck, 'ok' | 'problems' | 'descendantProblems'> {
  /** Null while an error leaves it in doubt. */
  content: PolicyContent | null;
}

/** `compilation` is of the draft among the published policies, none of which has the draft's file name. */
export function readDraft(draft: PolicySource, { ok, problems: all, policies }: Compilation): CompiledDraft {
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
  compilation: Compilation,
): Omit<DraftCheck, 'current' | 'parent'> & { extends: string | null } {
  const { content, ...findings } = readDraft(draft, compilation);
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

export function probeFor({ kind, target, extension }: Question): Probe | ExtensionProbe {
  if (kind === 'connect' && !/^unix:./.test(target) && parseEndpoint(target) === null)
    throw invalidField('body.target', 'expected HOST, HOST:PORT or unix:PATH');
  if (kind === 'fetch' && parseEndpoint(target) === null)
    throw invalidField('body.target', 'expected HOST or HOST:PORT');
  if (kind === 'connect' || kind === 'read' || kind === 'write')
    return { kind, target, ...(extension !== undefined && { extension }) };
  if (extension !== undefined)
    throw invalidField('body.extension', 'it goes only with connect, read or write');
  return { kind, target } as Probe | ExtensionProbe;
}

/** Every platform is asked, the exempt ones too: "blocked" alone would hide that they run with no sandbox. */
export function answerQuestion(content: PolicyContent, probe: Probe | ExtensionProbe): PlatformAnswer[] {
  const answers = new Map<string, PlatformAnswer>();
  for (const platform of PLATFORMS) {
    const explanation = explainOnSample(content, { platform }, probe);
    const key = JSON.stringify(explanation);
    answers.set(key, { ...explanation, platforms: [...(answers.get(key)?.platforms ?? []), platform] });
  }
  return [...answers.values()];
}
