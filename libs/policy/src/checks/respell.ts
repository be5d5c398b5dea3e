// Reads the hosts and platforms that an author wrote in another spelling than the client takes.
import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import {
  error,
  note,
  PLATFORMS,
  quoted,
  warning,
  type Json,
  type KeyPath,
  type Platform,
  type Remark,
} from '@lockstep/model';
import { formatDomainPattern, parseDomainPattern } from '@lockstep/settings';

/** The entry in the one spelling that matches. One that cannot be mended is left as it is, with an error. */
export function respellDomain(written: string, at: KeyPath, remarks: Remark[]): string {
  const bare = written
    .trim()
    .replace(/^[a-z][a-z0-9+]{0,15}:\/\//i, '')
    .replace(/\/$/, '');
  const pattern = /[/?#@\\,\s]/.test(bare) ? null : parseDomainPattern(asciiHost(bare));
  if (!pattern) {
    remarks.push(refusal(written, bare, at));
    return written;
  }
  const text = formatDomainPattern(pattern);
  if (text !== written) {
    const message = `${quoted(written)} is read as ${quoted(text)}.`;
    remarks.push(note('domain-normalized', at, message, `Write ${quoted(text)}.`));
  }
  return text;
}

function asciiHost(text: string): string {
  if (text.length > 300) return text;
  if (isIP(text) === 6) return `[${text}]`;
  const [, wildcard = '', name = '', port = ''] = /^(\*\.)?(.*?)\.?(:\d+)?$/.exec(text) ?? [];
  return wildcard + (/^[ -~]*$/.test(name) ? name : domainToASCII(name)) + port;
}

function refusal(written: string, bare: string, at: KeyPath): Remark {
  const nothing = (cause: string, fix: string): Remark =>
    error('invalid-domain', at, `${quoted(written)} would match nothing: ${cause}.`, fix);
  if (bare.includes('@')) {
    return error('invalid-domain', at, 'The entry holds a user name or a password.', 'Write the host alone.');
  }
  if (/^[\d.:a-f[\]]+\/\d{1,3}$/i.test(bare))
    return nothing('address ranges are not supported', 'List each address.');
  if (/[,;\s]/.test(bare)) return nothing('it holds more than one name', 'Give each host its own list item.');
  if (/[/?#]/.test(bare)) {
    const [host = ''] = bare.split(/[/?#]/, 1);
    const message = `A URL with a path cannot be listed: the rule would cover the whole host, ${quoted(host)}.`;
    return error('domain-has-path', at, message, `If that is meant, write ${quoted(host)}.`);
  }
  if (bare.includes('*'))
    return nothing('a wildcard must be the whole first label', 'Write it as "*.example.com".');
  if (bare.startsWith('.'))
    return nothing('it starts with a dot', `For subdomains, write ${quoted(`*${bare}`)}.`);
  return nothing('it is not a host name', 'Write a host, host:port or *.host.');
}

const ALIASES = new Map<string, Platform>([
  ...PLATFORMS.map((platform) => [platform, platform] as const),
  ['darwin', 'macos'],
  ['mac', 'macos'],
  ['osx', 'macos'],
  ['macosx', 'macos'],
  ['wsl2', 'wsl'],
  ['win', 'windows'],
  ['win32', 'windows'],
]);
const CHOICES = `Choose from ${PLATFORMS.join(', ')}`;

/** The client takes any other name as "not this platform", so each is corrected or refused. */
export function respellPlatforms(list: Json[], at: KeyPath, remarks: Remark[]): Json[] {
  if (list.length === 0) {
    const message = 'An empty enabledPlatforms turns the sandbox off on every platform.';
    remarks.push(error('no-platforms', at, message, `${CHOICES}, or leave the key out for all of them.`));
  }
  return list.map((item, index) => {
    const written = typeof item === 'string' ? item : JSON.stringify(item);
    const platform = ALIASES.get(written.toLowerCase().replace(/[\s_-]/g, ''));
    if (platform === undefined) {
      const message = `${quoted(written)} is not a platform; where the list does not name the platform, the sandbox is off.`;
      remarks.push(error('unknown-platform', [...at, index], message, `${CHOICES}.`));
    } else if (platform !== written) {
      const message = `${quoted(written)} is corrected to "${platform}"; as written it would turn the sandbox off there.`;
      remarks.push(warning('platform-corrected', [...at, index], message, `Write "${platform}".`));
    }
    return platform ?? item;
  });
}
