// What `policy init` needs to know, read as people type it. A flag and a prompt go through the same reader.
import { isIP } from 'node:net';
import { quoted } from '@lockstep/model';
import { formatDomainPattern, parseDomainPattern, parseEndpoint } from '@lockstep/settings';
import { usageError } from '@lockstep/terminal';

export interface Host {
  /** As `allowedDomains` has it: with a port only if one was given. */
  entry: string;
  /** In lower case and punycode, with no port. */
  name: string;
  /** As a test has it: always with a port. */
  endpoint: string;
}

/** Each with the other words that people use for it. The ready policies mark each language's lines by its name. */
const ALIASES = {
  node: ['nodejs', 'node.js', 'javascript', 'js', 'typescript', 'ts', 'npm', 'pnpm', 'yarn'],
  python: ['py', 'pip', 'uv'],
  go: ['golang'],
  rust: ['cargo'],
  java: ['kotlin', 'jvm', 'maven', 'gradle'],
};
export type Language = keyof typeof ALIASES;
export const LANGUAGES = Object.keys(ALIASES) as Language[];

export interface Answers {
  gitHosts: Host[];
  mirrors: Host[];
  languages: Language[];
  helpContact: string | undefined;
  learn?: boolean;
}

const LABEL = /^(?!-)[a-z0-9_-]{1,63}(?<!-)$/;
const THIS_MACHINE = /^(.+\.)?localhost$|^127\.[\d.]+$|^0\.0\.0\.0$|^::1?$/;

function wordsOf(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function readGitHosts(text: string): Host[] {
  const hosts = readHosts(text);
  if (hosts.length === 0) throw usageError('Name at least one git host, such as git.example.com.');
  return hosts;
}

export function readMirrors(text: string): Host[] {
  if (/^\s*none\s*$/i.test(text)) return [];
  const hosts = readHosts(text);
  if (hosts.length === 0) throw usageError('Name a host that packages come from, or say "none".');
  return hosts;
}

function readHosts(text: string): Host[] {
  return [
    ...new Map(
      wordsOf(text)
        .map(readHost)
        .map((host) => [host.entry, host]),
    ).values(),
  ];
}

/** Takes a host, with or without a port, or any address that a repository is cloned from or a package fetched from. */
function readHost(typed: string): Host {
  const refusal = (why: string): Error => {
    // A pasted address may hold a password, or a token in its query.
    const shown = typed.replace(/^(\w+:\/\/)?.*@/s, '$1').replace(/[?#].*/s, '');
    return usageError(`${quoted(shown)} ${why}`);
  };
  const [, scheme, login, authority = ''] = /^(?:([a-z+]+):\/\/)?([^/]*@)?([^/?#]*)/i.exec(typed) ?? [];
  // The last part of git+https or sparse+https. With a login and no scheme, it is git@host:path.
  const protocol = scheme?.toLowerCase().split('+').at(-1) ?? (login ? 'ssh' : 'https');
  const isWeb = protocol === 'https' || protocol === 'http';
  // git reaches the host over HTTPS from a sandbox, so the port of SSH says nothing.
  const site = isWeb ? authority : authority.replace(/:[^\]]*$/, '');
  if (site.includes('*'))
    throw refusal('is a wildcard. Name each host; you can add wildcards to the files later.');
  const found = isWeb || protocol === 'ssh' || protocol === 'git' ? parseEndpoint(site) : null;
  if (!found || !isHostName(found.host, site))
    throw refusal(
      'is not a host. Write it as git.example.com, with a port from 1 to 65535 if it has one, or as a URL.',
    );
  if (THIS_MACHINE.test(found.host))
    throw refusal(
      "is each developer's own machine. To open a port there, list it under localPorts in a policy.",
    );
  if (isIP(found.host) === 0 && !found.host.includes('.'))
    throw refusal("has no domain. Give the host's full name, such as git.example.com.");

  const port = /:\d+$/.test(site) ? found.port : null;
  const spelt = (at: number | null): string =>
    formatDomainPattern({ reach: 'exact', host: found.host, port: at });
  return { entry: spelt(port), name: found.host, endpoint: spelt(port ?? (protocol === 'http' ? 80 : 443)) };
}

/** A URL's parser reads "12345" and "1.2" as addresses, so an IPv4 address counts only as it was typed. */
function isHostName(host: string, site: string): boolean {
  if (isIP(host) !== 0) return isIP(host) === 6 || site.split(':')[0] === host;
  return (
    host.length <= 253 &&
    host.split('.').every((label) => LABEL.test(label)) &&
    parseDomainPattern(host) !== null
  );
}

export function readLanguages(text: string): Language[] {
  const words = wordsOf(text.toLowerCase());
  if (words.length === 0) return LANGUAGES;
  const chosen = words.flatMap((word) => {
    if (word === 'all') return LANGUAGES;
    if (word === 'none') return [];
    const language = LANGUAGES.find((name) => name === word || ALIASES[name].includes(word));
    if (language) return [language];
    throw usageError(
      `${quoted(word)} is none of ${LANGUAGES.join(', ')}, all and none. For another language, add its download cache to allowWrite in baseline.yaml afterwards.`,
    );
  });
  return LANGUAGES.filter((name) => chosen.includes(name));
}

export function readHelpContact(text: string): string | undefined {
  if (/^\P{Cc}{0,300}$/u.test(text)) return text.trim() || undefined;
  throw usageError('The help contact is one line of up to 300 characters.');
}
