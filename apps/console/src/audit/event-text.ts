// What an audit event says, in words. The event's own fields stay one click away.
import { commitOfEvent, hostnameOf, type AuditEvent, type Hostnames } from '@lockstep/protocol';

const DRAFTED = 'drafted a change to policy {policy} from the exception for {value}, which published nothing';

/** `{subject}` and `{device}` become hostnames where they can; any other name is a field of `details`. */
const DEEDS: Record<string, string> = {
  'activity.dismissed': 'dismissed the host {subject}',
  'activity.restored': 'brought back the dismissed host {subject}',
  'admin-token.created': 'made the first admin token',
  'admin-token.replaced': 'replaced the first admin token',
  'approval.requested': 'asked for approval of a change',
  'approval.approved': 'approved a change by {requestedBy}',
  'approval.denied': 'denied a change by {requestedBy}',
  'approval.withdrawn': 'withdrew a change',
  'approval.expired': 'closed a change by {requestedBy} that had expired',
  'approval.stale': 'closed a change by {requestedBy} that was out of date',
  'audit.checkpoint': 'signed a checkpoint of the trail',
  'clock.believed': 'came to believe its clock, which had jumped from {known} to {clock}',
  'clock.corrected': 'found its clock right again',
  'clock.jumped': 'found its clock at {clock} and not {known}, and stopped pruning',
  'device.credential-renewed': 'renewed its credential',
  'device.described': 'changed the owner or serial number of {subject}',
  'device.enrolled': 'enrolled',
  'device.cloned': 'flagged {subject} as cloned',
  'device.clone-cleared': 'cleared the clone flag of {subject}',
  'device.exported': 'exported a lease for {subject}',
  'device.labelled': 'changed the labels of {subject}',
  'device.proof-requested': 'asked {subject} to prove its locks',
  'device.retired': 'retired {subject}',
  'device.revoked': 'revoked {subject}',
  'enrollment.confirmed': 'confirmed an enrolment token that a restore had suspended',
  'enrollment.created': 'made an enrolment token',
  'enrollment.revoked': 'revoked an enrolment token',
  'exception.requested': 'asked for an exception for {value}, on behalf of {user}',
  'exception.refused': 'was refused an exception for {value}',
  'exception.approved': 'approved an exception for {value} on {device}',
  'exception.renewed': 'renewed the exception for {value} on {device}',
  'exception.denied': 'denied an exception for {value} on {device}',
  'exception.revoked': 'revoked the exception for {value} on {device}',
  'exception.expired': 'ended the exception for {value} on {device}, whose time was up',
  'exception.settled': 'ended the exception for {value} on {device}, whose thread had settled',
  'exception.drafted': DRAFTED,
  // What earlier releases called it.
  'exception.promoted': DRAFTED,
  'database.backed-up': 'began a backup of the database',
  'database.restored': 'restored the database from a backup; what came after the backup is lost',
  'database.moved': 'moved the embedded database to PostgreSQL',
  'database.behind': 'says that it holds something which this database lacks, as after a restore',
  'keys.created': 'made the root key and the first signing key',
  'keys.master-changed': 'changed the master key',
  'keys.revoked': 'revoked a signing key',
  'keys.root-exported': 'exported the root key',
  'keys.root-removed': 'removed the root key from the server',
  'keys.root-rotated': 'replaced the root key',
  'keys.rotated': 'replaced the signing key',
  'monitor.ended': 'stopped monitoring revision {revision} of {subject}',
  'monitor.started': 'began monitoring revision {revision} of {subject}',
  'person.confirmed': 'confirmed {subject}, whom a restore had suspended',
  'person.removed': 'removed {subject}',
  'person.signed-in': 'signed in',
  'person.signed-out': 'signed out',
  'policy.deleted': 'deleted policy {subject}',
  'policy.inherited': 'changed a parent of {subject}, which made revision {revision}',
  'policy.proof-attached': 'attached a proof to revision {revision} of {subject}',
  'policy.published': 'published revision {revision} of {subject}',
  'policy.republished': 'published {subject} again, with no new revision',
  'policy.rolled-back': 'rolled {subject} back, as revision {revision}',
  'retention.mended': 'counted history as whole from {after}, where a wrong clock had left {before}',
  'retention.pruned': 'deleted {subject} from before {keptFrom}',
  'role.granted': 'gave {subject} the role {role}',
  'role.mapped': 'updated the roles of {subject} from the identity provider',
  'role.revoked': 'took a role from {subject}',
  'rollout.aborted': 'aborted rollout {subject}',
  'rollout.advanced': 'advanced rollout {subject} to {percent}%',
  'rollout.completed': 'completed rollout {subject}',
  'rollout.halted': 'halted rollout {subject}: {failing} of {among} devices were failing',
  'rollout.moved': 'moved more devices in rollout {subject}: {moved} of {total}',
  'rollout.paused': 'paused rollout {subject}',
  'rollout.resumed': 'resumed rollout {subject}',
  'rollout.soaking': 'began to watch stage {stage} of rollout {subject}',
  'rollout.started': 'started rollout {subject} at {percent}%',
  'setting.changed': 'changed the setting {subject} from {before} to {after}',
  'token.claimed': 'claimed a token of {subject}',
  'token.confirmed': 'confirmed a token of {subject} that a restore had suspended',
  'token.created': 'made an API token for {subject}, with the role {role}',
  'token.revoked': 'revoked a token of {subject}',
};

const OF_DELETIONS: Record<string, string> = {
  'monitor.ended': 'stopped monitoring the deletion of {subject}',
  'monitor.started': 'began monitoring the deletion of {subject}, which stays in force',
};

export const ACTIONS = Object.keys(DEEDS);

export function valueText(value: unknown): string {
  if (value === null || value === undefined) return 'none';
  if (typeof value === 'string') return value;
  if (typeof value !== 'object') return JSON.stringify(value);
  const nested = (inner: unknown): string =>
    inner && typeof inner === 'object' ? `(${valueText(inner)})` : valueText(inner);
  const parts = Array.isArray(value)
    ? value.map(nested)
    : Object.entries(value).map(([name, inner]) => `${name}: ${nested(inner)}`);
  return parts.join(', ') || 'none';
}

/** What follows the actor. An action from a newer server is given by its name. */
export function actionText({ action, subject, details }: AuditEvent, hostnames: Hostnames): string {
  const deeds = details.deletion === true ? OF_DELETIONS : DEEDS;
  const deed = (Object.hasOwn(deeds, action) && deeds[action]) || 'recorded {action} for {subject}';
  const fields: Record<string, unknown> = { ...details, action, subject };
  return deed.replace(/\{(\w+)\}/g, (_, name: string) => {
    const text = valueText(fields[name]);
    return name === 'device' || (name === 'subject' && action.startsWith('device.'))
      ? hostnameOf(text, hostnames)
      : text;
  });
}

/** What the change was, and why, where the event says. */
export function remarksOf(event: AuditEvent): string[] {
  const { summary, reason, comment, insideSandbox } = event.details;
  const commit = commitOfEvent(event);
  if (commit) return [`From git commit ${commit}`];
  const quoted = [reason, comment].flatMap((text) => (typeof text === 'string' && text ? `“${text}”` : []));
  const origin = insideSandbox === true ? ['Asked for from inside a sandbox'] : [];
  return [...origin, ...(typeof summary === 'string' ? [summary] : []), ...quoted];
}

/** The console's page of what the event is about. */
export function pageOf({ action, subject, details }: AuditEvent): { to: string; label: string } | null {
  const [kind] = action.split('.');
  const device = kind === 'device' ? subject : details.device;
  if (typeof device === 'string')
    return { to: `/devices/${encodeURIComponent(device)}`, label: 'Open the device' };
  if (kind === 'activity')
    return { to: `/activity/people?target=${encodeURIComponent(subject)}&days=90`, label: 'See who asked' };
  if (kind === 'rollout')
    return { to: `/rollouts/${encodeURIComponent(subject)}`, label: 'Open the rollout' };
  if (kind === 'policy' || kind === 'monitor')
    return { to: `/policies/${encodeURIComponent(subject)}`, label: 'Open the policy' };
  return null;
}
