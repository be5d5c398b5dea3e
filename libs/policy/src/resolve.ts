// One policy on top of its parent: checked, joined and hardened.
import {
  DEFAULT_TARGET,
  dotted,
  error,
  isError,
  note,
  optionalTargetsOf,
  quoted,
  TARGET_TITLES,
  valueAt,
  warning,
  type Hardening,
  type Json,
  type JsonObject,
  type PolicyContent,
  type Problem,
  type Remark,
} from '@lockstep/model';
import { isOn, SANDBOX } from '@lockstep/settings';
import { TARGETS } from '@lockstep/targets';
import { readSettings } from './checks/authored.js';
import { checkToolNames, refuseIgnoredGuard } from './checks/ignored-guards.js';
import { checkSecrets, checkSecretsInText } from './checks/secrets.js';
import { checkSize } from './checks/size.js';
import { checkExtensions } from './extensions/checks.js';
import {
  checkExtensionReplace,
  extensionRulesOf,
  joinExtensions,
  respellExtensions,
  type WrittenExtensions,
} from './extensions/rules.js';
import { checkGitLogins, joinGitLogins } from './git-logins.js';
import { harden } from './hardening/harden.js';
import { checkReplace, joinSettings } from './inherit.js';
import { checkLearn, unmetWhileLearning } from './learn.js';
import { checkLocalPorts, joinLocalPorts } from './local-ports.js';
import type { PolicyFile } from './policy-file.js';
import { inheritTests, readTests, testName, type PolicyTest } from './policy-test.js';
import { LIMITS } from './source.js';
import { joinTerms } from './terms.js';

export interface Resolved {
  content: PolicyContent;
  tests: PolicyTest[];
  /** The level that this policy or an ancestor chose, for a child that chooses none. */
  chosenHardening: Hardening | undefined;
  /** As this policy and its ancestors wrote them, before any default. */
  writtenExtensions: WrittenExtensions;
  /** What the checks found in the joined settings, so that a child need not repeat it. */
  findings: ReadonlySet<string>;
  /** Its settings and its ancestors' have no error, so tests can be run on them. */
  whole: boolean;
}

/** `resolved` is null past a limit. With other errors it is still made, so that children are checked too. */
export function resolvePolicy(
  file: PolicyFile,
  parent: Resolved | null,
): { resolved: Resolved | null; problems: Problem[] } {
  const { header, settingsAt, document } = file;
  if (!document) return { resolved: null, problems: [] };
  const admitted = header.allowUnknownKeys ?? [];
  const inSettings = (remark: Remark): Remark => ({
    ...refuseIgnoredGuard(remark, admitted),
    at: [...settingsAt, ...remark.at],
  });
  const refused = (remarks: Remark[]): { resolved: null; problems: Problem[] } => {
    return { resolved: null, problems: remarks.map(inSettings).map(document.place) };
  };
  const oversized = checkSize(file.settings);
  if (oversized.length > 0) return refused(oversized);

  const own = readSettings(file.settings, admitted);
  const inherited = parent?.content.settings ?? {};
  const settings = joinSettings(inherited, own.settings, header.replace ?? []);
  const outgrown = parent ? checkSize(settings) : [];
  if (outgrown.length > 0) return refused(outgrown);

  const remarks = [
    ...[
      ...own.remarks,
      ...checkToolNames(own.settings),
      ...checkSecrets(own.settings, header.publicValues ?? []),
    ].map(inSettings),
    ...checkReplace(inherited, own.settings, header.replace ?? []),
  ];
  const ownTests = readTests(header.tests ?? [], remarks);
  const tests = inheritTests(parent?.tests ?? [], ownTests, header.waive ?? [], remarks);
  const chosenHardening = header.hardening ?? parent?.chosenHardening;
  const hardening = chosenHardening ?? (settingsAt.length === 0 ? 'none' : 'standard');
  const { additions, remarks: ofHardening } = harden(settings, hardening);
  const terms = joinTerms(parent?.content.terms, header);
  const [parentsExtensions, replace] = [parent?.writtenExtensions ?? {}, header.replace ?? []];
  const ownExtensions = respellExtensions(header.extensions ?? {}, remarks);
  remarks.push(...checkExtensionReplace(parentsExtensions, ownExtensions, replace));
  const writtenExtensions = joinExtensions(parentsExtensions, ownExtensions, replace);
  const sandboxed = isOn(settings, SANDBOX);
  const extensions = extensionRulesOf(writtenExtensions, { sandboxed, hardened: hardening !== 'none' });
  const optional = optionalTargetsOf({ targets: header.targets ?? parent?.content.targets });
  const localPorts = joinLocalPorts(parent?.content.localPorts, header.localPorts, replace);
  const gitLogins = joinGitLogins(parent?.content.gitLogins, header.gitLogins, replace);
  const content: PolicyContent = {
    name: file.name,
    extends: header.extends ?? null,
    match: header.match ?? {},
    priority: header.priority ?? 0,
    hardening,
    settings,
    additions,
    tests,
    ...(terms && { terms }),
    ...(extensions && { extensions }),
    ...(localPorts.length > 0 && { localPorts }),
    ...(gitLogins.length > 0 && { gitLogins }),
    ...((header.learn ?? parent?.content.learn) && { learn: true as const }),
    ...(optional.length > 0 && { targets: [DEFAULT_TARGET, ...optional] }),
  };
  if (Buffer.byteLength(JSON.stringify(content)) > LIMITS.contentBytes) {
    return refused([
      error(
        'too-large',
        [],
        'With what it inherits and what hardening adds, the policy is larger than 4 MiB.',
      ),
    ]);
  }

  const findings = new Set<string>();
  const asWritten = placeInFile(settings, own.settings);
  // The targets judge the joined settings, since a lock and its list may be in different files.
  const ofOptional = new Set(optional.flatMap((name) => [...TARGETS[name].check(settings)]));
  for (const remark of [...TARGETS[DEFAULT_TARGET].check(settings), ...ofOptional, ...ofHardening]) {
    const finding = `${remark.code} ${dotted(remark.at.filter((step) => typeof step === 'string'))} ${remark.message}`;
    findings.add(finding);
    const at = asWritten(remark.at);
    if (at || !parent) remarks.push(inSettings({ ...remark, at: at ?? remark.at }));
    else if (!parent.findings.has(finding))
      remarks.push({
        ...remark,
        at: [header.targets && ofOptional.has(remark) ? 'targets' : 'extends'],
      });
  }
  remarks.push(
    ...checkExtensions(content, ownExtensions),
    ...checkLocalPorts(content, header.localPorts),
    ...checkGitLogins(content, header.gitLogins),
    ...checkLearn(content, header.learn === true),
  );
  // Settings that are faulty, or that lack their parent's, would fail tests for the wrong reason.
  const whole = header.extends === undefined || parent?.whole === true;
  const faulty =
    file.problems.some(isError) || remarks.some((remark) => isError(remark) && remark.at[0] !== 'tests');
  const guards = parent && !parent.content.learn ? parent.tests : [];
  const unmet = whole && !faulty ? unmetWhileLearning(content, tests, guards) : [];
  for (const { test, target, message, fails, whileLearning } of unmet) {
    const index = ownTests.get(test);
    const [say, code] = fails ? [error, 'test-failed'] : [whileLearning ? note : warning, 'test-not-met'];
    const narrow =
      target === DEFAULT_TARGET
        ? ''
        : ` To leave ${TARGET_TITLES[target]} out of a test, give it targets: [${DEFAULT_TARGET}].`;
    findings.add(message);
    if (index !== undefined) {
      const fix = whileLearning
        ? 'Keep it: it counts again when learn is removed.'
        : `Change the settings, or the test.${narrow}`;
      remarks.push(say(code, ['tests', index], `The test ${message}`, fix));
    } else if (!parent?.findings.has(message)) {
      const fix = whileLearning
        ? `To learn here, list ${quoted(testName(test))} under waive, and take it out again when you remove learn.`
        : `If that is meant, list the test's name under waive.${narrow}`;
      remarks.push(say(code, ['extends'], `The inherited test ${message}`, fix));
    }
  }
  const accepted = (remark: Remark): Remark =>
    !isError(remark) && header.acceptWarnings?.includes(remark.code)
      ? { ...remark, severity: 'note' }
      : remark;
  return {
    resolved: { content, tests, chosenHardening, writtenExtensions, findings, whole: whole && !faulty },
    problems: [
      ...remarks.map(accepted).map(document.place),
      ...checkSecretsInText(file.source, own.settings),
    ],
  };
}

/** Maps a path in the joined settings to the same value in the file's own; null for an inherited one. */
function placeInFile(joined: JsonObject, own: JsonObject): (at: Remark['at']) => Remark['at'] | null {
  const positions = new Map<Json[], Map<string, number>>();
  return (at) => {
    const keys = at.filter((step) => typeof step === 'string');
    const [index, all, written] = [at.at(-1), valueAt(joined, keys), valueAt(own, keys)];
    if (written === undefined) return null;
    if (typeof index !== 'number' || !Array.isArray(all) || !Array.isArray(written)) return at;
    const known =
      positions.get(written) ??
      new Map(written.map((item, position) => [JSON.stringify(item), position] as const).reverse());
    positions.set(written, known);
    const position = known.get(JSON.stringify(all[index]));
    return position === undefined ? null : [...keys, position];
  };
}
