// What a new policy would do on one device, as a pure function of its last report.
import { compareVersions, LOCK_NAMES, valueAt, type Availability } from '@lockstep/settings';
import type { SurveyedDevice } from '../devices/device.entity.js';
import type { Override } from '../findings/finding.repository.js';
import type { Prospect } from './prospect.js';
import { standIn } from './stand-in.js';

export type ConcernName =
  'exempt' | 'refuseToStart' | 'unavailable' | 'shadowed' | 'needNewerAgent' | 'notKnown';
export type Subject = Pick<SurveyedDevice, 'platform' | 'agentVersion' | 'reported' | 'survey'>;

export interface Forecast {
  /** The reason for each that applies. */
  concerns: Partial<Record<ConcernName, string>>;
  stopped: (Override & { reason: string })[];
}

const AVAILABLE: Availability = { state: 'available' };

/** Being exempt, refused or without a sandbox counts only where it is new. */
export function forecast(
  device: Subject,
  overrides: readonly Override[],
  before: Prospect | null,
  after: Prospect,
): Forecast {
  const { platform, survey, reported } = device;
  const lacking = reported ? after.requires.filter((feature) => !reported.features.includes(feature)) : [];
  if (lacking.length > 0) {
    const needNewerAgent = `Agent ${device.agentVersion} lacks ${lacking.join(', ')}, and would keep its present policy.`;
    return { concerns: { needNewerAgent }, stopped: [] };
  }
  const shadows = survey?.shadowedBy ?? [];
  const everyone = shadows.find(({ user }) => user === null);
  if (everyone) return { concerns: { shadowed: `${everyone.file} outranks the policy.` }, stopped: [] };

  const fates = overrides
    .filter(({ user }) => !shadows.some((shadow) => shadow.user === user))
    .map((override) => ({ override, fate: after.fate(standIn(override), platform, before) }));
  const unjudged = fates.find(({ fate }) => fate.is === 'not-known')?.override;
  const refusedToday = before ? refusals(device, before) : [];
  return {
    concerns: {
      exempt: before?.exemption(platform) ? undefined : after.exemption(platform),
      refuseToStart: refusals(device, after).find((reason) => !refusedToday.includes(reason)),
      unavailable: before && withoutSandbox(device, before) ? undefined : withoutSandbox(device, after),
      shadowed: shadows[0] && `${shadows[0].file} outranks the policy for ${shadows[0].user}.`,
      notKnown:
        whyNotKnown(device, after) ??
        (unjudged && `The report does not tell what becomes of ${unjudged.key} in ${unjudged.file}.`),
    },
    stopped: fates.flatMap(({ override, fate }) =>
      fate.is === 'stopped' ? [{ ...override, reason: fate.reason }] : [],
    ),
  };
}

function refusals({ platform, survey }: Subject, policy: Prospect): string[] {
  const byVersion = (survey?.clients ?? []).flatMap(({ path, version }) => {
    const reason = version !== null && policy.refusal(platform, AVAILABLE, version);
    return reason ? [`${path} is ${version}. ${reason}`] : [];
  });
  const bySandbox = policy.refusal(platform, survey?.sandbox ?? AVAILABLE);
  return bySandbox ? [bySandbox, ...byVersion] : byVersion;
}

function sandboxes({ platform }: Subject, policy: Prospect): boolean {
  return valueAt(policy.settings, ['sandbox', 'enabled']) === true && !policy.exemption(platform);
}

function withoutSandbox(device: Subject, policy: Prospect): string | undefined {
  const { platform } = device;
  const sandbox = device.survey?.sandbox ?? AVAILABLE;
  if (!sandboxes(device, policy) || policy.refusal(platform, sandbox)) return undefined;
  if (platform === 'windows') return 'Commands would run unsandboxed: native Windows has no sandbox.';
  if (sandbox.state === 'missing') return `Commands would run unsandboxed: ${sandbox.reason}.`;
  return sandbox.state === 'failing' ? `Every sandboxed command would fail: ${sandbox.reason}.` : undefined;
}

function whyNotKnown(device: Subject, policy: Prospect): string | undefined {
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
  return LOCK_NAMES.map((name) => reported.locks[name]).find(({ state }) => state === 'unknown')?.reason;
}
