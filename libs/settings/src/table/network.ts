import * as z from 'zod';
import {
  BOOLEAN,
  CONFINING,
  DOMAIN_LOCK,
  listOf,
  MACOS,
  MANAGED_ONLY,
  NOT_PROJECT,
  oneOf,
  oneOrMore,
  SANDBOX,
  setting,
  strings,
  valueOf,
} from './setting.js';

const DOMAINS = listOf(z.string(), 'domains', 'domain');
const port = z.number().int().min(0).max(65535);
/** The vendor's own examples write `null` for "not set". */
const PORT = valueOf(port.nullable(), 'a port number');
const LOCKED = { lock: 'domains', lockedBy: DOMAIN_LOCK } as const;

const requests = z.object({ domain: oneOrMore, path: oneOrMore.optional(), when: z.string().optional() });
const allowRule = requests.extend({ access: z.literal('read').optional() });
const limitRule = requests.extend({
  access: z.literal('write').optional(),
  unless: z
    .array(z.union([z.string(), requests.partial().extend({ mutations: strings.optional() })]))
    .optional(),
  reason: z.string().optional(),
  yesLasts: z.enum(['request', 'session']).optional(),
  yesCovers: oneOrMore.optional(),
});
const ALLOW_RULES = listOf(z.union([z.string(), allowRule]), 'domains or request rules', 'domain');
const LIMIT_RULES = listOf(z.union([z.string(), limitRule]), 'domains or request rules', 'domain');

const tlsTerminate = z.object({
  caCertPath: z.string().optional(),
  caKeyPath: z.string().optional(),
  excludeDomains: strings.optional(),
  onlyWhereNeeded: z.boolean().optional(),
  extraCaCertPaths: strings.optional(),
});

export const NETWORK = [
  setting('sandbox.network.allowedDomains', DOMAINS, 'adding', 'Hosts that commands may reach.', {
    ...LOCKED,
    wrongType: 'skips-file',
  }),
  setting('sandbox.network.deniedDomains', DOMAINS, 'removing', 'Hosts refused whatever allows them.', {
    wrongType: 'skips-file',
  }),
  setting(
    'sandbox.network.allowManagedDomainsOnly',
    BOOLEAN,
    'false',
    'Only managed settings may allow hosts or name a proxy.',
    {
      scopes: MANAGED_ONLY,
      lock: 'domains',
      takenFrom: 'strictest',
      default: false,
      failsClosed: ['value', 'group'],
      wrongType: 'skips-file',
    },
  ),
  setting('sandbox.network.allow', ALLOW_RULES, 'adding', 'Hosts, or some requests to them, to allow.', {
    ...LOCKED,
    scopes: NOT_PROJECT,
    platforms: MACOS,
    wrongType: 'own-rules',
  }),
  setting('sandbox.network.ask', LIMIT_RULES, 'removing', 'Hosts or requests that need a yes first.', {
    platforms: MACOS,
  }),
  setting(
    'sandbox.network.deny',
    LIMIT_RULES,
    'removing',
    'Hosts to refuse; on macOS, single requests too.',
    { wrongType: 'own-rules' },
  ),
  setting(
    'sandbox.network.covers',
    oneOf('commands', 'everything'),
    'changing',
    '"everything" holds WebFetch, language servers and plugin programs to the host list too.',
    {
      scopes: NOT_PROJECT,
      platforms: MACOS,
      default: 'commands',
      scale: ['everything', undefined, 'commands'],
    },
  ),
  setting(
    'sandbox.network.trustGitOverSsh',
    listOf(z.string(), 'host:port pairs'),
    'adding',
    'Git hosts whose SSH traffic is judged by the request rules.',
    { scopes: NOT_PROJECT, platforms: MACOS },
  ),
  setting(
    'sandbox.network.strictAllowlist',
    BOOLEAN,
    'false',
    "Refuses unlisted hosts without asking, and drops a project's own hosts.",
    {
      scopes: NOT_PROJECT,
      takenFrom: 'strictest',
      default: false,
      failsClosed: ['value', 'group'],
      wrongType: 'skips-file',
    },
  ),
  setting(
    'sandbox.network.allowUnixSockets',
    listOf(z.string(), 'socket paths'),
    'adding',
    'Unix sockets that commands may connect to.',
    { platforms: MACOS, lock: 'sandbox', opensRoute: CONFINING, wrongType: 'skips-file' },
  ),
  setting(
    'sandbox.network.allowAllUnixSockets',
    BOOLEAN,
    'true',
    'Opens every Unix socket, and so whatever serves one outside the sandbox.',
    {
      lock: 'sandbox',
      default: false,
      failsClosed: ['value', 'group'],
      wrongType: 'skips-file',
      opensRoute: CONFINING,
      pin: {
        order: 3,
        rule: 'no-unix-sockets',
        value: false,
        cause: SANDBOX,
        otherwise: "commands can be let at every Unix socket, Docker's included",
      },
    },
  ),
  setting('sandbox.network.allowLocalBinding', BOOLEAN, 'true', 'Lets commands use ports on localhost.', {
    platforms: MACOS,
    default: false,
    failsClosed: ['group'],
    wrongType: 'skips-file',
    usersMayLoosenInRun: true,
  }),
  setting(
    'sandbox.network.allowLocalPorts',
    listOf(port, 'port numbers'),
    'adding',
    'Ports on localhost that commands may reach unfiltered.',
    { ...LOCKED, scopes: NOT_PROJECT, platforms: MACOS },
  ),
  setting(
    'sandbox.network.allowMachLookup',
    listOf(z.string(), 'service names'),
    'adding',
    'System services, outside the sandbox, that commands may call.',
    { platforms: MACOS, lock: 'sandbox', opensRoute: CONFINING },
  ),
  setting(
    'sandbox.network.httpProxyPort',
    PORT,
    'changing',
    'Sends HTTP to another proxy, which the host lists do not bind.',
    { ...LOCKED, wrongType: 'skips-file' },
  ),
  setting(
    'sandbox.network.socksProxyPort',
    PORT,
    'changing',
    'Sends SOCKS traffic to another proxy, which the host lists do not bind.',
    LOCKED,
  ),
  setting(
    'sandbox.network.tlsTerminate',
    valueOf(tlsTerminate, 'an object'),
    'changing',
    'Decrypts HTTPS at the proxy, for request rules and masked credentials.',
    { scopes: NOT_PROJECT },
  ),
];
