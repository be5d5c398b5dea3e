// Why a host deserves a second look before everyone may reach it. These rules go by the name alone. They catch the
// common ways for data to leave, and a host that passes them is not thereby trustworthy.
import { isIP } from 'node:net';
import { domainToUnicode } from 'node:url';
import type { HostRisk } from '@lockstep/model';
import { DomainIndex, type Endpoint } from '@lockstep/settings';
import { isShared } from '@lockstep/targets';
import { distance } from 'fastest-levenshtein';
import { parse } from 'tldts';
import { isLocalAddress } from './host-rules.js';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Each name stands for itself and for every host under it. */
const SERVICES: (HostRisk & { hosts: string[]; pattern?: RegExp })[] = [
  {
    code: 'paste',
    message: 'It is a paste site, where anyone can post text and fetch code.',
    hosts:
      words(`pastebin.com paste.ee paste.rs pastes.io dpaste.com dpaste.org hastebin.com ghostbin.com rentry.co
      termbin.com ix.io sprunge.us justpaste.it controlc.com privatebin.net gist.github.com gist.githubusercontent.com`),
    pattern: /^(paste|pastebin|privatebin)\./,
  },
  {
    code: 'tunnel',
    message: "It is a tunnel, which leads to anyone's machine.",
    hosts:
      words(`ngrok.io ngrok.com ngrok.app ngrok.dev ngrok-free.app ngrok-free.dev ngrok-agent.com trycloudflare.com
      cfargotunnel.com argotunnel.com loca.lt localtunnel.me serveo.net localhost.run lhr.life pinggy.io pinggy.link
      bore.pub zrok.io devtunnels.ms tunnels.api.visualstudio.com app.github.dev pagekite.me ts.net tmate.io`),
  },
  {
    code: 'dynamic-dns',
    message: 'Anyone can point a name of this service at any address.',
    hosts: words(
      'nip.io sslip.io xip.io localtest.me lvh.me duckdns.org ddns.net no-ip.org hopto.org dyndns.org',
    ),
  },
  {
    code: 'webhook',
    message: 'It passes what it is sent to whoever made the hook or the function.',
    hosts:
      words(`webhook.site requestbin.com requestbin.net requestcatcher.com pipedream.net beeceptor.com hookbin.com
      postb.in smee.io ntfy.sh hooks.slack.com hooks.zapier.com maker.ifttt.com webhook.office.com logic.azure.com
      discord.com discordapp.com api.telegram.org script.google.com workers.dev cloudfunctions.net on.aws interact.sh
      oast.fun oast.live oast.me oast.online oast.pro oast.site oastify.com burpcollaborator.net dnslog.cn`),
    pattern: /^webhooks?\.|\.execute-api\.[\w-]+\.amazonaws\.com$/,
  },
  {
    code: 'upload',
    message: 'It is a file-sharing site, where anyone can receive an upload.',
    hosts:
      words(`transfer.sh file.io 0x0.st temp.sh tmpfiles.org bashupload.com filebin.net gofile.io catbox.moe uguu.se
      pixeldrain.com wetransfer.com mega.nz mega.io mediafire.com sendspace.com dropbox.com dropboxapi.com box.com
      drive.google.com docs.google.com www.googleapis.com onedrive.live.com imgur.com uploads.github.com`),
  },
  {
    code: 'storage',
    message: "It is cloud storage, where a bucket may be anyone's and takes uploads.",
    hosts: words(`storage.googleapis.com firebasestorage.googleapis.com firebaseio.com core.windows.net r2.dev
      r2.cloudflarestorage.com digitaloceanspaces.com backblazeb2.com wasabisys.com linodeobjects.com`),
    pattern: /(^|\.)s3([.-][\w.-]+)?\.amazonaws\.com(\.cn)?$|(^|\.)oss-[\w-]+\.aliyuncs\.com$/,
  },
  {
    code: 'dns',
    message: 'It answers DNS over HTTPS, which carries data to any name server.',
    hosts:
      words(`dns.google dns.google.com cloudflare-dns.com one.one.one.one dns.quad9.net doh.opendns.com nextdns.io
      adguard-dns.com dns.adguard.com dns.mullvad.net dns.alidns.com doh.pub`),
    pattern: /^(doh|dns)\d*\./,
  },
  {
    code: 'address',
    message: "It is a cloud's metadata service, which hands out the machine's credentials.",
    hosts: words('metadata.google.internal metadata.goog instance-data.ec2.internal'),
  },
];

/** Which of `SERVICES` each of their names belongs to. */
let serviceIndex: DomainIndex<HostRisk> | undefined;

function servicesOver(host: string): HostRisk[] {
  if (!serviceIndex) {
    serviceIndex = new DomainIndex();
    for (const service of SERVICES)
      for (const name of service.hosts)
        for (const reach of ['exact', 'subdomains'] as const)
          serviceIndex.add({ reach, host: name, port: null }, service);
  }
  const listed = serviceIndex.covering({ reach: 'exact', host, port: null });
  return SERVICES.filter((service) => listed.includes(service) || service.pattern?.test(host));
}

/** Customers get names under these, which the public suffix list does not say, or says only of a deeper part. */
const MULTI_TENANT =
  words(`amazonaws.com googleapis.com windows.net sharepoint.com atlassian.net azure.com azure.net
  azurecr.io aliyuncs.com oraclecloud.com googleusercontent.com slack.com zendesk.com okta.com auth0.com salesforce.com
  force.com service-now.com freshdesk.com jfrog.io sentry.io grafana.net snowflakecomputing.com databricks.com
  mongodb.net wordpress.com tumblr.com medium.com substack.com sourceforge.net glitch.me surge.sh`);

const NO_WILDCARD = [...MULTI_TENANT, ...SERVICES.flatMap(({ hosts }) => hosts)];

const REMOTE_PORTS: [ports: number[], message: string][] = [
  [[22, 23], 'is usually a remote shell, which can tunnel to any host'],
  [[25, 465, 587], 'is usually mail, which reaches anyone'],
  [[53, 853], 'is usually DNS, which carries data to any name server'],
  [[1080, 3128, 9050], 'is usually a proxy, which reaches hosts that are not listed'],
];

/** Often imitated, whether or not a policy lists them. */
const WELL_KNOWN = words(`github.com githubusercontent.com gitlab.com bitbucket.org google.com googleapis.com
  microsoft.com amazonaws.com cloudflare.com anthropic.com openai.com`);

function isWithin(host: string, domain: string): boolean {
  return host.endsWith(domain) && (host === domain || host.at(-domain.length - 1) === '.');
}

/** The name that one owner registers, such as `example.co.uk`. Null for an address or a public suffix. */
export function siteOf(host: string): string | null {
  return parse(host, { extractHostname: false }).domain;
}

/** A site that a stranger might imitate. */
interface KnownSite {
  name: string;
  /** The name between two dots. */
  dotted: string;
  shape: string;
}

export type KnownSites = ReadonlyMap<string, KnownSite>;

/** @param trusted The sites that the policy lists. */
export function knownSites(trusted: readonly string[]): KnownSites {
  return new Map(
    [...WELL_KNOWN, ...trusted].map((name) => [name, { name, dotted: `.${name}.`, shape: shapeOf(name) }]),
  );
}

export function risksOfHost({ host, port }: Endpoint, known: KnownSites): HostRisk[] {
  const risks: HostRisk[] = [];
  const add = (code: HostRisk['code'], message: string | undefined): void => {
    if (message !== undefined) risks.push({ code, message });
  };
  if (isLocalAddress({ host, port }))
    add('address', "It leads to the device itself, or to a cloud's metadata service and its credentials.");
  else if (isIP(host) !== 0) add('address', 'It is an address and no name, so nothing says whose it is.');
  else {
    for (const { code, message } of servicesOver(host)) add(code, message);
    if (/(^|\.)xn--/.test(host))
      add('punycode', `It is punycode for "${domainToUnicode(host)}", whose letters may only look familiar.`);
    const original = imitated(host, known);
    add('look-alike', original && `It looks like ${original}, and is another site.`);
    if (looksRandom(host))
      add('random', 'Part of the name looks random, so it may carry data or soon be gone.');
  }
  const [, use] = REMOTE_PORTS.find(([ports]) => ports.includes(port)) ?? [];
  add('port', use && `Port ${port} ${use}.`);
  return risks;
}

/** Whether every host under `parent` has one owner, and none is a known way out. */
export function isSafeParent(parent: string): boolean {
  const { domain, isPrivate } = parse(`any.${parent}`, { extractHostname: false, allowPrivateDomains: true });
  if (domain === null || !isWithin(parent, domain) || isPrivate === true) return false;
  if (isShared({ reach: 'subdomains', host: parent, port: null })) return false;
  return !NO_WILDCARD.some((each) => isWithin(parent, each) || isWithin(each, parent));
}

/** The same for two names that differ only in hyphens, or in characters that are easily taken for each other. */
function shapeOf(name: string): string {
  return name
    .replaceAll('-', '')
    .replaceAll('0', 'o')
    .replace(/[1i]/g, 'l')
    .replaceAll('rn', 'm')
    .replaceAll('vv', 'w');
}

function imitated(host: string, known: KnownSites): string | undefined {
  const site = siteOf(host);
  if (site === null || known.has(site)) return undefined;
  const [ownShape, dottedHost] = [shapeOf(site), `.${host}`];
  for (const { name, dotted, shape } of known.values()) {
    if (dottedHost.includes(dotted) && !site.startsWith(`${name}.`)) return name;
    if (Math.abs(name.length - site.length) > 3) continue;
    // Short names are one letter apart by chance.
    if (shape === ownShape || (name.indexOf('.') >= 6 && isOneSlipApart(site, name))) return name;
  }
  return undefined;
}

function isOneSlipApart(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 1) return false;
  const gap = distance(a, b);
  if (gap !== 2 || a.length !== b.length) return gap === 1;
  const at = Array.from(a).findIndex((letter, index) => letter !== b[index]);
  return a[at] === b[at + 1] && a[at + 1] === b[at];
}

function looksRandom(host: string): boolean {
  if (host.length > 100 || /[^.]{45}|[\da-f]{8}(-[\da-f]{4}){3}/.test(host)) return true;
  return host
    .split(/[._-]/)
    .filter((word) => word.length >= 10)
    .some((word) => {
      const switches = word.match(/[a-z](?=\d)|\d(?=[a-z])/g)?.length ?? 0;
      return switches >= 4 || /[\da-f]{16}|[b-df-hj-np-tv-xz]{8}/.test(word) || word.length >= 30;
    });
}
