// A policy entry that is drafted from activity.
import * as z from 'zod';

/** The lists that open a host: to commands, to WebFetch, to one MCP server, and on the device's loopback. */
export const HOST_KEYS = [
  'sandbox.network.allowedDomains',
  'extensions.webFetch',
  'extensions.mcpServers',
  'localPorts',
] as const;

export const hostRiskSchema = z.object({
  code: z.enum([
    'denied',
    'tested',
    'address',
    'port',
    'paste',
    'tunnel',
    'dynamic-dns',
    'webhook',
    'upload',
    'storage',
    'dns',
    'punycode',
    'look-alike',
    'random',
    'cut-short',
  ]),
  message: z.string(),
});
export type HostRisk = z.infer<typeof hostRiskSchema>;

export const hostEntrySchema = z.object({
  key: z.enum(HOST_KEYS),
  /** A host or wildcard, with any port but 80 and 443. Under `localPorts`, the port. */
  value: z.union([z.string(), z.number().int()]),
  /** Why to think twice, the gravest first. */
  risks: z.array(hostRiskSchema),
});
export type HostEntry = z.infer<typeof hostEntrySchema>;

/** Where the list is in a policy file. Null for a server's, which needs a command line that no device reports. */
export function listPathOf(key: HostEntry['key']): string[] | null {
  if (key === 'extensions.mcpServers') return null;
  return [...(key.startsWith('sandbox.') ? ['settings'] : []), ...key.split('.')];
}
