// The macOS configuration profiles that the agent needs. Apple takes the last two only from an MDM.
import type { JsonObject } from '@lockstep/model';
import { propertyList, uuidOf } from '@lockstep/targets';
import { namedValues, type EnrollmentSettings } from './enrollment.js';

/** The preference domain and the LaunchDaemon's label. */
const AGENT_ID = 'dev.lockstep.agent';
export const AGENT_PATH = '/opt/lockstep/lockstep-agent';
/** The copy that only root can execute. Any account could borrow a right of the other through `run`. */
const DAEMON = { path: '/opt/lockstep/lockstep-daemon', signedAs: `${AGENT_ID}.daemon` };

/** In the agent's own domain: any key in Claude Code's would shadow the policy. */
export function enrollmentProfile(settings: EnrollmentSettings): string {
  return profile('enrollment', 'Lockstep: enrolment', 'com.apple.ManagedClient.preferences', {
    PayloadContent: { [AGENT_ID]: { Forced: [{ mcx_preference_settings: namedValues(settings) }] } },
  });
}

/** Projects lie in Documents and Desktop, which even root cannot read without it. A bare executable goes by its path. */
export function fullDiskAccessProfile(teamId: string): string {
  const signedWithDeveloperId = [
    `identifier "${DAEMON.signedAs}"`,
    'anchor apple generic',
    'certificate 1[field.1.2.840.113635.100.6.2.6] exists',
    'certificate leaf[field.1.2.840.113635.100.6.1.13] exists',
    `certificate leaf[subject.OU] = "${teamId}"`,
  ].join(' and ');
  const daemon = { Identifier: DAEMON.path, IdentifierType: 'path', CodeRequirement: signedWithDeveloperId };
  return profile(
    'full-disk-access',
    'Lockstep: Full Disk Access',
    'com.apple.TCC.configuration-profile-policy',
    {
      Services: { SystemPolicyAllFiles: [{ ...daemon, Allowed: true }] },
    },
  );
}

/** From macOS 13, a user can otherwise switch the daemon off under Login Items. */
export function backgroundItemProfile(teamId: string | undefined): string {
  return profile('background-item', 'Lockstep: background item', 'com.apple.servicemanagement', {
    Rules: [{ RuleType: 'Label', RuleValue: AGENT_ID, ...(teamId && { TeamIdentifier: teamId }) }],
  });
}

/** Its identifiers are fixed, so a later bundle's profile replaces the installed one. */
function profile(name: string, title: string, type: string, content: JsonObject): string {
  const header = (identifier: string, payloadType: string): JsonObject => ({
    PayloadDisplayName: title,
    PayloadIdentifier: identifier,
    PayloadType: payloadType,
    PayloadUUID: uuidOf(identifier),
    PayloadVersion: 1,
  });
  return propertyList({
    PayloadContent: [{ ...content, ...header(`${AGENT_ID}.${name}.payload`, type) }],
    ...header(`${AGENT_ID}.${name}`, 'Configuration'),
    PayloadScope: 'System',
  });
}
