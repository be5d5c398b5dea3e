// Every feature, and how each interface reaches it. They run in this order, so those that change things come late.

/** A command line, an address or a call, and what it must show. */
export type Step = readonly [line: string, shows: RegExp];

export interface Case {
  feature: string;
  cli?: Step;
  api?: Step;
  page?: Step;
  agent?: Step;
  /** It runs once. */
  changes?: true;
  /** It goes through the whole fleet or starts sandboxes, so nobody expects an answer within a second. */
  job?: true;
  /** The feature that must have run before. */
  after?: string;
  /** Whose token `lockstep` has. */
  as?: 'approver' | 'unclaimed';
  env?: Record<string, string>;
  exits?: number;
}

const HOSTNAME = /sim-\d+/;
const changes = true;
const job = true;
const approver = { changes, as: 'approver' } as const;
const rootKey = { changes, env: { LOCKSTEP_ROOT_PASSPHRASE: 'a passphrase for the benchmark' } } as const;
const draft = JSON.stringify({
  file: 'draft.yaml',
  text: 'name: draft\nextends: platform\nmatch: { team: draft }\nsettings: {}',
});

// oxfmt-ignore
export const CASES: Case[] = [
  { feature: 'Start the command line', cli: ['--version', /^\d+\./] },
  { feature: 'Help', cli: ['--help', /Commands:/], agent: ['--help', /Commands:/] },
  { feature: 'Who am I', cli: ['whoami', /You are/] },
  { feature: 'Health', api: ['GET /healthz', /ok/] },
  { feature: 'Metrics', api: ['GET /metrics', /lockstep_devices/] },
  { feature: 'OpenAPI document', api: ['GET /v1/openapi.json', /\/v1\/devices/] },

  { feature: 'Start a policy folder', cli: ['policy init fresh --git-host git.example.com --mirror packages.example.com', /baseline/], page: ['/policies/_new', /baseline/], changes },
  { feature: 'Check one policy', cli: ['policy check next', /2 policies/], api: [`POST /v1/drafts/check ${draft}`, /"ok":true/] },
  { feature: 'Check all policies', cli: ['policy check policies', /\d+ policies/] },
  { feature: 'Render a policy', cli: ['policy render next/platform.yaml', /vendor1\./] },
  { feature: 'Compare policies', cli: ['policy diff policies/platform.yaml next/platform.yaml', /edition-next/], page: ['/policies/platform/compare?from=1&to=2', /edition-2/] },
  { feature: 'Import settings', cli: ['policy import managed-settings.json --name imported', /vendor1\./] },
  { feature: 'Policy schema', cli: ['policy schema', /allowedDomains/] },
  { feature: 'Edit a policy', page: ['/policies/platform/edit', /vendor1\./] },
  { feature: 'List policies', cli: ['policy list', /team-1/], page: ['/policies', /team-1/] },
  { feature: 'Show a policy', cli: ['policy show platform', /vendor1\./], page: ['/policies/platform', /vendor1\./] },
  { feature: "A policy's history", cli: ['policy history team-1', /admin/], page: ['/policies/team-1/history', /admin/] },
  { feature: 'Plan one policy', cli: ['policy plan next/platform.yaml', /edition-next/] },
  { feature: 'Suggest entries', cli: ['policy suggest team-0', /host\d+\.example/] },
  { feature: 'Monitor a policy', cli: ['policy monitor team-3', /reported on it/] },
  { feature: 'List rollouts', cli: ['rollout list', /team-2/], page: ['/rollouts', /team-2/] },
  { feature: 'Show a rollout', cli: ['rollout show {rollout}', /team-2/], page: ['/rollouts/{rollout}', /team-2/] },

  { feature: 'Overview', page: ['/', /compliant/i] },
  { feature: 'List devices', cli: ['devices list', HOSTNAME], page: ['/devices', HOSTNAME] },
  { feature: 'List devices as JSON', cli: ['devices list --json', HOSTNAME] },
  { feature: 'Filter devices', cli: ['devices list --label team=team-1 --verdict compliant', HOSTNAME] },
  { feature: 'Search devices', cli: ['devices list --search sim-0003', HOSTNAME], page: ['/devices?q=sim-0003', /sim-0003/] },
  { feature: 'Show a device', cli: ['devices show {device0}', HOSTNAME], page: ['/devices/{device0}', HOSTNAME] },
  { feature: 'Show a device with many accounts', cli: ['devices show shared-1 --all', /\d+ accounts/] },
  { feature: "A device's history", cli: ['devices history {device0}', /broken/] },
  { feature: 'Pools', cli: ['devices pools', /team=runners/] },
  { feature: 'Findings', cli: ['findings', /example\.org/], page: ['/findings', /example\.org/] },
  { feature: 'Who has an override', cli: ['findings --people {override}', HOSTNAME] },
  { feature: 'Totals of findings', cli: ['findings --totals', /example\.org/] },
  { feature: 'List extensions', cli: ['extensions list', /tool-1/], page: ['/extensions', /tool-1/] },
  { feature: 'Who has an extension', cli: ['extensions show tracker', HOSTNAME], page: ['/extensions/holders?kind=mcp&name=tracker', HOSTNAME] },
  { feature: 'List activity', cli: ['activity list', /host1\./], page: ['/activity', /host1\./], agent: ['activity', /host1\./] },
  { feature: 'Who asked for a host', cli: ['activity show host1.example.org:443', HOSTNAME], page: ['/activity/people?target=host1.example.org:443', HOSTNAME] },
  { feature: 'Export activity', cli: ['activity export --since 30d', /host1\./], job },
  { feature: 'List exceptions', cli: ['exceptions list', /sdk\d+/], page: ['/approvals/exceptions', /sdk\d+/], agent: ['requests', /asked0/] },
  { feature: 'Show an exception', cli: ['exceptions show {pendingException0}', /sdk3/] },
  { feature: 'List approvals', cli: ['approvals list', /hire-3/], page: ['/approvals', /hire-\d/] },
  { feature: 'Show an approval', cli: ['approvals show {approval0}', /wish-0/] },
  { feature: 'List enrolment tokens', cli: ['enrollment list', /team-1/], page: ['/settings/enrolment', /team-1/] },
  { feature: 'List people', cli: ['people list', /person-1/], page: ['/settings/people', /person-1/] },
  { feature: 'List tokens', cli: ['token list', /person-1/], page: ['/settings/tokens', /person-\d/] },
  { feature: 'List keys', cli: ['keys list', /active/], page: ['/settings/keys', /active/i] },
  { feature: 'List settings', cli: ['settings get', /twoPersonRule/], page: ['/settings/rules', /two-person/i] },
  { feature: 'Status of alerts', cli: ['alerts status', /webhook/i] },

  { feature: 'List the audit trail', cli: ['audit list', /policy\./], page: ['/audit', /admin/] },
  { feature: 'Export the audit trail', cli: ['audit export --out audit.jsonl', /events/], api: ['GET /v1/audit/export', /policy\./], job },
  { feature: 'Verify the audit trail', cli: ['audit verify audit.jsonl --root-key {root}', /events/], api: ['GET /v1/audit/check', /"ok":true/], job, after: 'Export the audit trail' },
  { feature: 'Compliance summary', cli: ['report', /devices/], page: ['/audit/reports', /compliant/i], job },
  { feature: 'Compliance report as HTML', cli: ['report --format html', HOSTNAME], api: ['GET /v1/compliance/report?format=html', HOSTNAME], job },
  { feature: 'Export evidence', cli: ['evidence export --from {hourAgo} --out evidence.jsonl', /Wrote the evidence/], job },
  { feature: 'Verify evidence', cli: ['evidence verify evidence.jsonl --root-key {root}', /devices/], job, after: 'Export evidence' },
  { feature: 'Back up', cli: ['backup --out backup.gz', /backup\.gz/], env: { LOCKSTEP_BACKUP_PASSPHRASE: 'a passphrase for the benchmark' }, changes, job },
  { feature: 'Restore', cli: ['restore backup.gz', /restored/i], env: { DATABASE_URL: '{emptyDatabase}', LOCKSTEP_DATA_DIR: '{./restored}' }, changes, job, after: 'Back up' },

  { feature: 'Status of a machine', agent: ['status', /projects/] },
  { feature: 'Explain', agent: ['explain connect api.vendor0.example.net:443', /allowed/], api: ['POST /v1/drafts/ask {"policy":{"name":"platform"},"kind":"connect","target":"api.vendor0.example.net:443"}', /allowed/] },
  // It finds that no daemon runs.
  { feature: 'Doctor', agent: ['doctor', /policy +ok/], exits: 1 },
  { feature: 'Sync', agent: ['sync', /platform/] },
  { feature: 'Run a command', agent: ['run -- echo ran', /^ran/] },
  { feature: 'Request an exception', agent: ['request domain late.example.net --reason ticket', /late\.example/], changes },
  { feature: 'Add a thread', agent: ['thread add', /is open/], changes },
  { feature: 'List threads', agent: ['thread list', /trees\/0/] },
  { feature: 'Sweep threads', agent: ['thread sweep', /thread/] },
  { feature: 'Settle a thread', agent: ['thread settle {thread}', /settled/i], changes },
  { feature: 'Reopen a thread', agent: ['thread unsettle {thread}', /open/], changes, after: 'Settle a thread' },
  { feature: 'Prove a policy', cli: ['prove next/platform.yaml --out proof', /matrix/], agent: ['prove', /sufficient/], changes, job },
  { feature: 'Verify a proof', cli: ['proof verify proof', /sufficient/], after: 'Prove a policy' },

  { feature: 'Label a device', cli: ['devices label {device1} floor=2', /floor=2/], changes },
  { feature: "Set a device's owner", cli: ['devices set {device1} --owner owner@example.com', /owner@/], changes },
  { feature: 'Ask a device for a proof', cli: ['devices prove {device1}', HOSTNAME], changes },
  { feature: 'Carry a lease in a file', cli: ['devices export shared-1 --out lease.json', /lease\.json/], agent: ['import {./lease.json}', /platform/], changes },
  { feature: 'Revoke a device', cli: ['devices revoke {device2}', HOSTNAME], changes },
  { feature: 'Retire a device', cli: ['devices retire {device3}', HOSTNAME], changes },
  { feature: 'Dismiss a host', cli: ['activity dismiss host2.example.org:443', /host2/], changes },
  { feature: 'Approve an exception', cli: ['exceptions approve {pendingException0}', /approved/], ...approver },
  { feature: 'Deny an exception', cli: ['exceptions deny {pendingException1}', /denied/], ...approver },
  { feature: 'Renew an exception', cli: ['exceptions renew {approveException0}', /approved/], ...approver },
  { feature: 'Revoke an exception', cli: ['exceptions revoke {approveException1}', /revoked/], ...approver },
  { feature: 'Promote an exception', cli: ['exceptions promote {approveException0}', /sdk\d/], changes },
  { feature: 'Approve a change', cli: ['approvals approve {approval0}', /approved/i], ...approver },
  { feature: 'Deny a change', cli: ['approvals deny {approval1}', /denied/i], ...approver },
  { feature: 'Withdraw a change', cli: ['approvals withdraw {approval2}', /withdr/i], changes },
  { feature: 'Make an enrolment token', cli: ['enrollment create --label team=team-1', /lockstep-agent/], changes },
  { feature: 'Revoke an enrolment token', cli: ['enrollment revoke {enrolment}', /revoked/i], changes },
  { feature: 'Make an MDM bundle', cli: ['mdm bundle --for jamf --out mdm --server https://lockstep.example.com --label team=team-1', /mdm/], changes },
  { feature: 'Grant a role', cli: ['people grant person-1 auditor', /person-1/], changes },
  { feature: 'Revoke a role', cli: ['people revoke person-1 author', /person-1/], changes },
  { feature: 'Remove a person', cli: ['people remove person-2', /person-2/], changes },
  { feature: 'Make a token', cli: ['token create --name newcomer --role auditor', /lsa1\./], changes },
  { feature: 'Claim a token', cli: ['token claim', /lsa1\./], as: 'unclaimed', changes },
  { feature: 'Revoke a token', cli: ['token revoke {token}', /revoked/i], changes },
  { feature: 'Log in', cli: ['login', /Logged in/] },
  { feature: 'Log out', cli: ['logout', /Logged out/], changes, after: 'Log in' },

  { feature: 'Pause a rollout', cli: ['rollout pause {rollout}', /paused/], changes },
  { feature: 'Resume a rollout', cli: ['rollout resume {rollout}', /running/], changes, after: 'Pause a rollout' },
  { feature: 'Abort a rollout', cli: ['rollout abort {rollout}', /aborted/], changes },
  { feature: 'End monitoring', cli: ['policy monitor team-3 --end', /team-3/], changes },
  { feature: 'Publish one policy', cli: ['policy publish next/platform.yaml', /platform/], changes },
  { feature: 'Roll back', cli: ['policy rollback platform 1', /platform/], changes },
  { feature: 'Plan a change to every policy', cli: ['policy plan wider', /wider\.example/], job, after: 'Abort a rollout' },
  { feature: 'Publish a change to every policy', cli: ['policy publish wider', /team-1/], changes, job, after: 'Abort a rollout' },
  { feature: 'Delete a policy', cli: ['policy delete team-4', /team-4/], changes },
  { feature: 'Rotate the signing key', cli: ['keys rotate', /active/], changes },
  { feature: 'Revoke a signing key', cli: ['keys revoke -- {signingKey}', /revoked/], changes, after: 'Rotate the signing key' },
  { feature: 'Export the root key', cli: ['keys export-root --out root.json', /root\.json/], ...rootKey },
  { feature: 'Remove the root key', cli: ['keys remove-root --root-file root.json', /root/], ...rootKey, after: 'Export the root key' },
  { feature: 'Enrol a machine', agent: ['enroll --replace --server {url} --token {enrolmentToken}', /platform/], changes },
  { feature: 'Uninstall', agent: ['uninstall', /removed/i], changes },
  { feature: 'Change a setting', cli: ['settings set twoPersonRule on', /twoPersonRule/], changes },
  { feature: 'Publish under the two-person rule', cli: ['policy publish waits', /NOT shipped/], changes, after: 'Change a setting' },
];
