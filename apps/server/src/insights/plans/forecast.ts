// What a new policy would do on one device, as a pure function of its last report.
import {
  bindsTarget,
  changeOf,
  LOCK_NAMES,
  optionalTargetsOf,
  TARGET_TITLES,
  valueAt,
  type Availability,
  type Extension,
  type ExtensionChange,
  type Locks,
  type LockState,
  type OptionalTargetName,
  type Survey,
} from '@lockstep/model';
import { compareVersions } from '@lockstep/settings';
import { EXTENSION_KEYS } from '@lockstep/targets';
import type { DeviceRecord, Override } from '../../devices/index.js';
import { featuresLacking, inSampleHome } from '../../policies/index.js';
import type { PolicyForecaster } from './policy-forecaster.js';

export type ConcernName =
  | 'exempt'
  | 'refuseToStart'
  | 'unavailable'
  | 'shadowed'
  | 'broken'
  | 'needNewerAgent'
  | 'notKnown';
export type ReportedDevice = Pick<DeviceRecord, 'platform' | 'agentVersion' | 'reported'> & {
  survey: Survey | null;
};

export interface Forecast {
  /** The reason for each that applies. */
  concerns: Partial<Record<ConcernName, string>>;
  stopped: (Override & { reason: string })[];
  /** Those that it would newly confine or block. */
  extensions: ExtensionChange[];
  /** It would take the policy, and gave no list of its extensions or only part of one. */
  isUnlisted: boolean;
}

const NO_CHANGE = { stopped: [], extensions: [], isUnlisted: false };

const AVAILABLE: Availability = { state: 'available' };

/** Being exempt, refused or without a sandbox counts only where it is new. */
export function forecast(
  device: ReportedDevice,
  overrides: readonly Override[],
  before: PolicyForecaster | null,
  after: PolicyForecaster,
): Forecast {
  const lacking = featuresLacking(device.reported, after.requires);
  if (lacking.length > 0) {
    const needNewerAgent = `Agent ${device.agentVersion} lacks ${lacking.join(', ')}, and would keep its present policy.`;
    return { concerns: { needNewerAgent }, ...NO_CHANGE };
  }
  const result = forecastDefaultTarget(device, overrides, before, after);
  for (const target of optionalTargetsOf(after.content)) {
    for (const [name, reason] of Object.entries(targetConcerns(target, device, before, after)))
      if (reason) result.concerns[name as ConcernName] ??= `${TARGET_TITLES[target]}: ${reason}`;
  }
  return result;
}

/** A report holds an optional target's file, copies and locks, and only while its policy binds that target. */
function targetConcerns(
  target: OptionalTargetName,
  { platform, survey, reported }: ReportedDevice,
  before: PolicyForecaster | null,
  after: PolicyForecaster,
): Forecast['concerns'] {
  const report = reported?.runtimes?.[target];
  if (report?.file.state === 'foreign')
    return { shadowed: `${report.file.path} is not Lockstep's, so the policy would not be installed there.` };
  // Without their paths, the copies of most devices are alike and are judged once.
  const versions = new Set(report?.clients.map(({ version }) => version));
  const clients = [...versions].map((version) => ({ path: 'one copy', version }));
  const machine = { platform, sandbox: survey?.sandbox, clients };
  const bound = before && bindsTarget(before.content, target) ? before : null;
  const [today, then] = [bound?.locksOf(target, machine), after.locksOf(target, machine)];
  if (then.sandbox.state === 'off') return {};
  const newly = (state: LockState): string | undefined =>
    LOCK_NAMES.filter((lock) => then[lock].state === state && today?.[lock].state !== state).map(
      (lock) => then[lock].reason,
    )[0];

  const asksMore = LOCK_NAMES.some((lock) => today?.[lock].state === 'off' && then[lock].state !== 'off');
  const mayStopSettings = clients.length > 0 && (!bound || asksMore || after.tightens(target, bound));
  const unreported = report
    ? mayStopSettings && "Reports do not hold people's own settings for it."
    : 'The device has not reported on it yet.';
  return {
    broken: newly('broken'),
    unavailable: newly('unavailable'),
    notKnown:
      newly('unknown') ??
      (unreported
        ? `${unreported} To see what would stop, publish with --monitor.`
        : report && unknownReason(report.locks)),
  };
}

function forecastDefaultTarget(
  device: ReportedDevice,
  overrides: readonly Override[],
  before: PolicyForecaster | null,
  after: PolicyForecaster,
): Forecast {
  const { platform, survey } = device;
  const shadows = survey?.shadowedBy ?? [];
  const everyone = shadows.find(({ user }) => user === null);
  if (everyone) return { concerns: { shadowed: `${everyone.file} outranks the policy.` }, ...NO_CHANGE };

  const isReached = ({ user }: { user: string | null }): boolean =>
    !shadows.some((shadow) => shadow.user === user);
  const { changes, unforeseen } = extensionForecast(
    device,
    survey?.extensions?.filter(isReached) ?? [],
    before,
    after,
  );
  // An extension's finding holds its name, which is no setting to try. An older agent's holds nothing, and has no list.
  const isInList = ({ key }: Override): boolean =>
    survey?.extensions !== undefined && EXTENSION_KEYS.includes(key);
  const entries = overrides
    .filter((override) => isReached(override) && !isInList(override))
    .map((override) => ({
      override,
      outcome: after.forecastEntry(inSampleHome(override), platform, before),
    }));
  const unjudged = entries.find(({ outcome }) => outcome.is === 'not-known')?.override;
  const refusedToday = before ? refusals(device, before) : [];
  return {
    concerns: {
      exempt: before?.exemption(platform) ? undefined : after.exemption(platform),
      refuseToStart: refusals(device, after).find((reason) => !refusedToday.includes(reason)),
      unavailable: before && withoutSandbox(device, before) ? undefined : withoutSandbox(device, after),
      shadowed: shadows[0] && `${shadows[0].file} outranks the policy for ${shadows[0].user}.`,
      notKnown:
        whyNotKnown(device, after) ??
        (unjudged && `The report does not tell what becomes of ${unjudged.key} in ${unjudged.file}.`) ??
        (unforeseen &&
          `The report does not tell what becomes of the ${unforeseen.kind} "${unforeseen.name}" in ${unforeseen.file}.`),
    },
    stopped: entries.flatMap(({ override, outcome }) =>
      outcome.is === 'stopped' ? [{ ...override, reason: outcome.reason }] : [],
    ),
    extensions: changes,
    isUnlisted: !survey?.extensions || (survey.omittedExtensions ?? 0) > 0,
  };
}

/** `unforeseen` is the first whose outcome depends on what a report leaves out, such as its arguments. */
function extensionForecast(
  { platform, reported }: ReportedDevice,
  extensions: readonly Extension[],
  before: PolicyForecaster | null,
  after: PolicyForecaster,
): { changes: ExtensionChange[]; unforeseen?: Extension } {
  const installed = before?.digest === reported?.policy?.digest ? before : null;
  const changes: ExtensionChange[] = [];
  let unforeseen: Extension | undefined;
  for (const extension of extensions.filter(({ state }) => state !== 'blocked')) {
    const then = after.stateOf(extension, platform);
    // Where the installed policy says the same, this revision is not what would change it.
    const isAsToday = installed?.stateOf(extension, platform) === then;
    if (then === null) {
      if (!isAsToday || installed?.namedExtensions !== after.namedExtensions) unforeseen ??= extension;
      continue;
    }
    const change = isAsToday ? null : changeOf(extension, then);
    if (change) changes.push(change);
  }
  return { changes, unforeseen };
}

function refusals({ platform, survey }: ReportedDevice, policy: PolicyForecaster): string[] {
  const byVersion = (survey?.clients ?? []).flatMap(({ path, version }) => {
    const reason = version !== null && policy.refusal(platform, AVAILABLE, version);
    return reason ? [`${path} is ${version}. ${reason}`] : [];
  });
  const bySandbox = policy.refusal(platform, survey?.sandbox ?? AVAILABLE);
  return bySandbox ? [bySandbox, ...byVersion] : byVersion;
}

function sandboxes({ platform }: ReportedDevice, policy: PolicyForecaster): boolean {
  return valueAt(policy.settings, ['sandbox', 'enabled']) === true && !policy.exemption(platform);
}

function withoutSandbox(device: ReportedDevice, policy: PolicyForecaster): string | undefined {
  const { platform } = device;
  const sandbox = device.survey?.sandbox ?? AVAILABLE;
  if (!sandboxes(device, policy) || policy.refusal(platform, sandbox)) return undefined;
  if (platform === 'windows') return 'Commands would run unsandboxed: native Windows has no sandbox.';
  if (sandbox.state === 'missing') return `Commands would run unsandboxed: ${sandbox.reason}.`;
  return sandbox.state === 'failing' ? `Every sandboxed command would fail: ${sandbox.reason}.` : undefined;
}

function whyNotKnown(device: ReportedDevice, policy: PolicyForecaster): string | undefined {
  const { survey, reported } = device;
  if (!survey || !reported) return 'It has not reported a scan.';
  const { sandbox, clients, omittedFindings } = survey;
  if (sandbox.state === 'unknown' && sandboxes(device, policy))
    return `The sandbox may not start: ${sandbox.reason}.`;
  const nameless = clients.find(
    ({ version }) => version === null || compareVersions(version, version) === null,
  );
  if (nameless && Object.keys(policy.bounds).length > 0)
    return `The version of ${nameless.path} is not known.`;
  if (omittedFindings > 0) return 'Some of its findings did not fit in its report.';
  return unknownReason(reported.locks);
}

function unknownReason(locks: Locks): string | undefined {
  return LOCK_NAMES.map((name) => locks[name]).find(({ state }) => state === 'unknown')?.reason;
}
