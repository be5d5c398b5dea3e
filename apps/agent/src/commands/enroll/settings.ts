// The server and token that an MDM or an image leaves on a machine.
import type { JsonObject } from '@lockstep/model';
import { ApiError, parseAuthority, proxyUrl, serverUrl } from '@lockstep/protocol';
import { rootOfToken } from '@lockstep/trust';

export interface EnrollmentSettings {
  server: string;
  token: string;
  /** In PEM. */
  ca: string | undefined;
  /** A service on macOS or Windows has no environment in which to set `HTTPS_PROXY`. */
  proxy: string | undefined;
}

/** `source` is the file or registry key. No `reason` quotes a value, since any of them may be the token. */
export type FoundSettings = { source: string } & (
  | { state: 'absent' }
  | { state: 'refused'; code: 'unsafe-settings' | 'bad-settings'; reason: string }
  | { state: 'read'; settings: EnrollmentSettings }
);

type Names = Record<keyof EnrollmentSettings, string>;
export const FILE_NAMES: Names = { server: 'server', token: 'token', ca: 'ca', proxy: 'proxy' };
export const PROFILE_NAMES: Names = {
  server: 'ServerURL',
  token: 'EnrollmentToken',
  ca: 'CertificateAuthority',
  proxy: 'ProxyURL',
};

export function badSettings(source: string, reason: string): FoundSettings {
  return { source, state: 'refused', code: 'bad-settings', reason };
}

/** Other keys are ignored: an MDM adds its own. */
export function settingsIn(source: string, values: JsonObject, names: Names): FoundSettings {
  const wrong = Object.values(names).find((name) => typeof (values[name] ?? '') !== 'string');
  if (wrong) return badSettings(source, `"${wrong}" is not text`);
  const text = (name: string): string => ((values[name] ?? '') as string).trim();
  const [server, token, ca] = [text(names.server), text(names.token), text(names.ca)];
  if (!server || !token) return badSettings(source, `"${server ? names.token : names.server}" is missing`);
  if (rootOfToken(token) === null)
    return badSettings(source, `"${names.token}" is not an enrolment token, or not a whole one`);

  const url = server.includes(token) ? undefined : unlessRefused(() => serverUrl(server));
  if (url === undefined) {
    const shape = 'such as https://lockstep.example.com; plain HTTP is accepted only on loopback';
    return badSettings(source, `"${names.server}" is not a server's address, ${shape}`);
  }
  const authority = ca ? unlessRefused(() => parseAuthority(Buffer.from(ca), source)) : undefined;
  if (ca && authority === undefined)
    return badSettings(source, `"${names.ca}" holds no certificate; give the PEM text itself, not a path`);
  const proxy = text(names.proxy) ? unlessRefused(() => proxyUrl(text(names.proxy))) : undefined;
  if (text(names.proxy) && proxy === undefined) {
    const shape = 'such as http://proxy.example.com:3128; PAC files and SOCKS are not supported';
    return badSettings(source, `"${names.proxy}" is not a proxy's address, ${shape}`);
  }
  return { source, state: 'read', settings: { server: url, token, ca: authority, proxy } };
}

function unlessRefused(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}
