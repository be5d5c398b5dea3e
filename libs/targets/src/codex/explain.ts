// What a shell command of Codex would meet, with nobody there to answer a prompt. The outcomes were measured with
// the pinned client, in test/clients. Where a user's mode or profile decides and is not known, the answer is unknown.
import { BlockList, isIP } from 'node:net';
import type { LockName } from '@lockstep/model';
import {
  containsPath,
  DOMAIN_LOCK,
  formatDomainPattern,
  isOn,
  matchesEndpoint,
  matchPath,
  parseDomainPattern,
  parseEndpoint,
  SANDBOX,
  type DomainPattern,
} from '@lockstep/settings';
import { WSLG_VIEW } from '../aliases/denies.js';
import { whatItShows, whereOpen } from '../aliases/explain.js';
import type { DiskView } from '../aliases/other-paths.js';
import {
  answer,
  isExtensionProbe,
  NOT_AN_ENDPOINT,
  type Explanation,
  type ExtensionProbe,
  type Outcome,
  type Probe,
  type Rule,
} from '../probe.js';
import { codexEntries, type CodexEntry } from './config.js';
import {
  sparesCodex,
  opensDeniedPath,
  placeFor,
  whyNotInForce,
  whyUnknown,
  type CodexDevice,
  type CodexUser,
} from './locks.js';
import { codexRules, UNENFORCED, type CodexRules } from './requirements.js';

/** One user's Codex, started in one project. */
interface Session {
  device: CodexDevice;
  user: CodexUser;
  project: string;
  rules: CodexRules;
  entries: CodexEntry[];
}

const LOCK_AT_STAKE: Record<Probe['kind'], LockName> = {
  command: 'sandbox',
  connect: 'domains',
  read: 'readPaths',
  write: 'readPaths',
};
const TRY = 'Try it in Codex to be sure.';
const REMOVE_OR_TRY = 'Remove that entry, or try it in Codex, to be sure.';
const DENY_READ = 'permissions.filesystem.deny_read';
const DOMAINS = 'experimental_network.domains';

/** Temporary folders and devices. Whether a command can write there depends on the mode and on TMPDIR. */
const SCRATCH = /^(\/private)?\/(tmp|var\/folders|dev)(\/|$)/;
/** Codex keeps these read-only in some writable folders. */
const GUARDED = /\/\.(git|codex|agents)(\/|$)/;

/** Addresses that Codex may refuse behind an allowed name: all but public ones. */
const NOT_PUBLIC = new BlockList();
for (const subnet of '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/22 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 ::/127 fc00::/6'.split(
  ' ',
)) {
  const [address = '', bits] = subnet.split('/');
  NOT_PUBLIC.addSubnet(address, Number(bits), familyOf(address));
}

/** Without `view`, nothing is said of second mounts and links. */
export function codexExplainer(
  device: CodexDevice,
  user: CodexUser,
  project: string,
  view?: DiskView,
): (probe: Probe | ExtensionProbe) => Explanation {
  const configs = user.configs.filter((config) => containsPath(config.project ?? '/', project));
  const session = {
    device,
    user,
    project,
    rules: codexRules(device.settings),
    entries: codexEntries(configs),
  };
  return (probe) => {
    if (isExtensionProbe(probe))
      return answer(
        'unknown',
        "Lockstep binds only Codex's shell commands, not its MCP servers, hooks or web search. Look those up in Codex's own config.toml.",
      );
    const start = explainStart(session, probe);
    if (start) return start;
    if (probe.kind === 'connect') return explainConnect(session, probe);
    if (probe.kind === 'read' && view) return withOtherPaths(session, probe, view);
    if (probe.kind !== 'command') return explainFile(session, probe);
    const modes = required(session, 'allowed_sandbox_modes', ['read-only', 'workspace-write']);
    return answer('sandboxed', 'Codex runs every command in its sandbox, and cannot exclude one.', modes);
  };
}

/** What decides every probe before any rule is looked at. */
function explainStart({ device, user, rules, entries }: Session, { kind }: Probe): Explanation | undefined {
  const { settings, sandbox } = device;
  if (!isOn(settings, SANDBOX))
    return answer(
      'unknown',
      "The policy does not turn the sandbox on, so each user's own configuration decides. Set sandbox.enabled to true in it.",
    );
  if (sparesCodex(settings, device.platform))
    return answer(
      'unknown',
      `The policy exempts ${device.platform}, so each user's own configuration decides. Run Codex in WSL2 to have it bound.`,
    );
  const fault = whyNotInForce(device, user);
  if (fault) return answer('unknown', fault);
  if (sandbox.state === 'failing')
    return answer('refused-to-start', `The sandbox cannot start: ${sandbox.reason}. ${sandbox.fix}`);
  // A configuration file that was not read leaves only a lock in doubt, but it could change any answer.
  const gaps = user.gaps.map((gap) => ({ ...gap, locks: undefined }));
  const doubt = whyUnknown(LOCK_AT_STAKE[kind], device, { ...user, gaps });
  if (doubt) return answer('unknown', doubt);
  if (user.stopped) return answer('refused-to-start', `Codex does not start: ${user.stopped}.`);
  const grant = entries.find((entry) => entry.inUse && opensDeniedPath(entry, rules, user));
  return (
    grant && answer('refused-to-start', 'Codex does not start with a grant inside a denied path.', grant)
  );
}

function explainConnect(session: Session, { target, addresses = [] }: Probe): Explanation {
  const { device, rules, entries } = session;
  if (target.startsWith('unix:'))
    return answer(
      'blocked',
      'Codex is given no Unix socket.',
      required(session, 'experimental_network.unix_sockets', {}),
    );
  const endpoint = parseEndpoint(target);
  if (!endpoint) return answer('unknown', NOT_AN_ENDPOINT);
  const matches = (pattern: DomainPattern): boolean => matchesEndpoint(pattern, endpoint);
  const listed = (pattern: DomainPattern): Rule => required(session, DOMAINS, formatDomainPattern(pattern));
  const own = (allows: boolean): CodexEntry | undefined =>
    entries.find((entry) => entry.kind === 'host' && entry.allows === allows && entry.patterns.some(matches));

  const isLocal = /(^|\.)localhost$/.test(endpoint.host) || [endpoint.host, ...addresses].some(isNotPublic);
  const binding = entries.find(({ kind }) => kind === 'local-addresses');
  if (isLocal && binding)
    return answer('unknown', `The user's configuration opens local addresses. ${REMOVE_OR_TRY}`, binding);

  const deny = rules.deniedDomains.find(matches);
  if (deny) return answer('blocked', 'The host is denied, on every port.', listed(deny));
  const isLocked = isOn(device.settings, DOMAIN_LOCK);
  const [allow, ownAllow] = [rules.allowedDomains.find(matches), isLocked ? undefined : own(true)];
  if (!allow && !ownAllow) {
    const lock = required(session, 'experimental_network.managed_allowed_domains_only', isLocked);
    return answer('blocked', `The host is not on the list.${leftOut(rules, matches)}`, lock);
  }
  const ownDeny = own(false);
  if (ownDeny) return byUser(ownDeny, 'blocked', 'denies the host');
  const by = allow ? listed(allow) : ownAllow;
  if (isLocal)
    return answer(
      'unknown',
      `The host is on the list, but Codex treats local and private addresses apart. ${TRY}`,
      by,
    );
  return ownAllow && !allow
    ? byUser(ownAllow, 'allowed', 'allows the host')
    : answer('allowed', 'The host is on the list, for every port.', by);
}

/** Names the policy's entry that would have allowed the host, had Codex been able to take it. */
function leftOut({ misfits }: CodexRules, matches: (pattern: DomainPattern) => boolean): string {
  const misfit = misfits.find(({ kind, text }) => {
    const pattern = kind.startsWith('allowed-') && parseDomainPattern(text);
    return pattern && matches(pattern);
  });
  return misfit ? ` Codex cannot take the policy's entry ${misfit.text}, so it is left out.` : '';
}

/** A read's answer, with any second mount or link that leaves a denied file readable. */
function withOtherPaths(session: Session, probe: Probe, view: DiskView): Explanation {
  const { user, project, rules } = session;
  const result = explainFile(session, probe);
  const { path } = placeFor(user, probe.target, project);
  const denies = rules.denyRead.map((text) => placeFor(user, text));
  // Codex hides WSLg's view by itself.
  const isOpen = (each: string): boolean =>
    !containsPath(WSLG_VIEW, each) &&
    !denies.some((deny) => matchPath(deny, each) !== null) &&
    !ownRulesOn(session, each).some(({ access, inUse }) => inUse && access === 'deny');
  const more =
    result.outcome === 'blocked' ? whereOpen(path, view, isOpen) : whatItShows(path, denies, view, isOpen);
  return { ...result, reason: result.reason + more };
}

function explainFile(session: Session, { kind, target, found }: Probe): Explanation {
  const { user, project, rules } = session;
  const { path } = placeFor(user, target, project);
  const denials = rules.denyRead
    .map((text) => ({ text, ...placeFor(user, text) }))
    .filter((place) => matchPath(place, path) !== null);
  const denial = denials.find(({ glob }) => !glob) ?? denials[0];
  if (!denial) return kind === 'read' ? explainRead(session, path) : explainWrite(session, path);

  const rule = required(session, DENY_READ, denial.text);
  const reopened = [project, ...user.workspaces.map(({ folder }) => folder)].find(
    (folder) => containsPath(folder, path) && matchPath(denial, folder) !== null,
  );
  if (reopened)
    return answer(
      'unknown',
      `The path is denied, but Codex reopens ${reopened} if it works there. Move that folder out of the denied path.`,
      rule,
    );
  const [limit] = denial.glob ? user.depthLimits : [];
  if (limit)
    return answer(
      'unknown',
      `${limit} sets glob_scan_max_depth, so the pattern may miss the path. Remove that key.`,
      rule,
    );
  // Codex searches for a pattern before each command, so it does not cover a file that the command makes.
  if (
    denial.glob &&
    kind === 'write' &&
    found !== 'file' &&
    explainWrite(session, path).outcome !== 'blocked'
  )
    return answer(
      'unknown',
      'The path is denied if it exists, but a command may be able to create it. Deny it by its name, with no wildcard, to be sure.',
      rule,
    );
  return answer('blocked', 'The path is denied.', rule);
}

function explainRead(session: Session, path: string): Explanation {
  const { user, project, rules, entries } = session;
  const own = ownRulesOn(session, path);
  const deny = own.find(({ access }) => access === 'deny');
  if (deny && own.length === 1) return byUser(deny, 'blocked', 'denies the path');
  const other = deny ?? entries.find(({ kind }) => kind === 'other-file-rule');
  if (other) return answer('unknown', `The user's own profile may close the path. ${REMOVE_OR_TRY}`, other);
  const missed = rules.misfits.find(
    ({ kind, text }) => UNENFORCED.includes(kind) && matchPath(placeFor(user, text, project), path) !== null,
  );
  const reason = missed
    ? `The policy denies ${missed.text}, which Codex cannot be told to deny.`
    : 'No rule denies the path.';
  return answer('allowed', reason);
}

/** The requirements name no writable or read-only path, so the policy's write lists play no part. */
function explainWrite(session: Session, path: string): Explanation {
  const { user, project, entries } = session;
  const inProject = containsPath(project, path);
  const own = [
    ...ownRulesOn(session, path),
    ...entries.filter(({ kind }) => inProject && kind === 'workspace'),
  ];
  const grant = own.find((entry) => entry.kind !== 'path' || entry.access === 'write');
  const other = entries.find(({ kind }) => kind === 'other-file-rule');
  if (grant && own.length === 1 && !other && !GUARDED.test(path))
    return byUser(grant, 'allowed', 'makes the path writable');
  if (grant ?? other)
    return answer(
      'unknown',
      `The user's own configuration may make the path writable. ${REMOVE_OR_TRY}`,
      grant ?? other,
    );
  const isTemporary = SCRATCH.test(path) || user.workspaces.some(({ folder }) => containsPath(folder, path));
  return inProject || isTemporary
    ? answer(
        'unknown',
        `It depends on whether the user chooses read-only or workspace-write. The policy cannot decide it. ${TRY}`,
      )
    : answer('blocked', 'The path lies outside the project. Only a user can make it writable for Codex.');
}

function ownRulesOn({ user, entries }: Session, path: string): (CodexEntry & { kind: 'path' })[] {
  return entries
    .filter((entry) => entry.kind === 'path')
    .filter((entry) => matchPath(placeFor(user, entry.path), path) !== null);
}

/** `effect` follows "The user's own configuration". */
function byUser(entry: CodexEntry, outcome: Outcome, effect: string): Explanation {
  return entry.inUse
    ? answer(outcome, `The user's own configuration ${effect}.`, entry)
    : answer(
        'unknown',
        `The user's own configuration ${effect}, in a mode or profile that may not be in use. ${REMOVE_OR_TRY}`,
        entry,
      );
}

function required({ device }: Session, key: string, value: Rule['value']): Rule {
  return { file: device.file.path, key, value };
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

function isNotPublic(host: string): boolean {
  return isIP(host) !== 0 && NOT_PUBLIC.check(host, familyOf(host));
}
