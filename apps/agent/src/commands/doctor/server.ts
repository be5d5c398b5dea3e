// Whether the server can be reached, is the one that was pinned, knows this device, and agrees on the time.
import {
  agentRoutes,
  ApiError,
  Client,
  MAX_AGENT_REPLY_BYTES,
  proxyFor,
  type Reply,
} from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { changedMarks, rootOfToken, startTrust } from '@lockstep/trust';
import { marksOf } from '../../host/machine.js';
import type { Root } from '../../host/root.js';
import { pollBody } from '../../round/poll.js';
import { readIdentity, type Identity } from '../../state/identity.js';
import { readLedger } from '../../state/ledger.js';
import { clientFor } from '../../state/server.js';
import type { PublicTrust } from '../../state/stored-trust.js';
import { findSettings } from '../enroll/sources.js';
import { AS_ROOT, failed, notChecked, ok, REPLACE, seesPrivateState, type Check } from './check.js';

const SHORT_TIMEOUT = { timeoutMs: 10_000 };
const MAX_SKEW_SECONDS = 120;

interface KnownServer {
  server: string;
  /** The pinned root key's thumbprint. */
  root: string | null;
  ca?: string | undefined;
  proxy?: string | undefined;
}

/** Notes how far this machine's clock is ahead of the `Date` of each reply. */
class TimingClient extends Client {
  aheadSeconds = NaN;

  protected override async exchange(...request: Parameters<Client['exchange']>): Promise<Reply> {
    const reply = await super.exchange(...request);
    this.aheadSeconds = Math.round((Date.now() - Date.parse(reply.headers.date ?? '')) / 1000);
    return reply;
  }
}

export async function checkServer(root: Root, loaded: PublicTrust): Promise<Check[]> {
  const identity = identityOf(root, loaded);
  const address = 'server' in identity ? identity : publicServer(root, loaded);
  const { check, aheadSeconds } = address
    ? await reach(address, seesPrivateState(root))
    : {
        check: notChecked('server', 'No server is known.', seesPrivateState(root) ? null : AS_ROOT),
        aheadSeconds: NaN,
      };
  const unasked = notChecked('identity', 'The server could not be asked.');
  const known =
    'server' in identity
      ? check.state === 'ok'
        ? await askAbout(root, identity, loaded)
        : unasked
      : identity;
  return [check, known, checkClock(aheadSeconds)];
}

/** The identity, or the check that says why there is none. */
function identityOf(root: Root, loaded: PublicTrust): Identity | Check {
  if (loaded.state === 'not-enrolled') return notChecked('identity', 'This machine is not enrolled.');
  if (!seesPrivateState(root))
    return notChecked('identity', "Only root can read the device's credential.", AS_ROOT);
  try {
    return readIdentity(root);
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
    return failed('identity', error.message, REPLACE);
  }
}

function publicServer(root: Root, loaded: PublicTrust): KnownServer | null {
  const found = findSettings(root);
  // Only root can read the proxy that was stored. An MDM's settings are open to all.
  const proxy = found.state === 'read' ? found.settings.proxy : undefined;
  if (loaded.state !== 'not-enrolled') return loaded.device && { ...loaded.device, proxy };
  return found.state === 'read' ? { ...found.settings, root: rootOfToken(found.settings.token) } : null;
}

async function reach(
  { server, ca, proxy: chosen, root }: KnownServer,
  seesAuthority: boolean,
): Promise<{ check: Check; aheadSeconds: number }> {
  const proxy = proxyName(server, chosen);
  const route = proxy ? `through the proxy ${proxy}` : 'with no proxy';
  try {
    const client = new TimingClient({ url: server, ca, proxy: chosen, maxReplyBytes: MAX_AGENT_REPLY_BYTES });
    const trust = await startTrust(await client.call(agentRoutes.keys, {}, SHORT_TIMEOUT), root ?? '');
    const channel = server.startsWith('https:') ? 'over verified TLS' : 'over plain HTTP on loopback';
    const check = trust.ok
      ? ok('server', `${server} answers ${channel}, ${route}, and holds the pinned root key.`)
      : failed(
          'server',
          `${server} answers, but its keys are refused. ${trust.message}`,
          `Check the address. If the server was set up anew, enrol with a token of its own: ${REPLACE}`,
        );
    return { check, aheadSeconds: client.aheadSeconds };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const cause = (error.cause as NodeJS.ErrnoException | undefined)?.code ?? '';
    const check =
      UNTRUSTED.test(cause) && !seesAuthority
        ? notChecked(
            'server',
            `The certificate of ${server} is not from an authority that the system trusts, and only root can read the device's own.`,
            AS_ROOT,
          )
        : failed(
            'server',
            `${error.message} It was tried ${route}.`,
            fixFor(cause, proxy, chosen !== undefined),
          );
    return { check, aheadSeconds: NaN };
  }
}

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/;

function fixFor(cause: string, proxy: string | null, isStored: boolean): string {
  if (UNTRUSTED.test(cause))
    return 'Give the device the authority of the server, or of a proxy that inspects TLS: --ca FILE, for "lockstep-agent enroll" or "lockstep mdm bundle".';
  if (/CERT_(HAS_EXPIRED|NOT_YET_VALID)/.test(cause))
    return "Check this machine's clock. If it is right, renew the server's certificate.";
  if (cause === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return "Use a name that the server's certificate lists, or add this one to it.";
  if (proxy && isStored)
    return 'Check that the proxy runs and admits the server. To change it, deliver enrolment settings that name another.';
  if (proxy)
    return 'Check that the proxy in HTTPS_PROXY runs and admits the server, or list the server in NO_PROXY.';
  return 'Check that the server runs, and that DNS and the firewall lead to it. If this network needs a proxy, set HTTPS_PROXY, or give --proxy URL to "lockstep-agent enroll" or "lockstep mdm bundle".';
}

/** Without the password that its address may hold. */
function proxyName(server: string, chosen: string | undefined): string | null {
  const proxy = URL.canParse(server) && proxyFor(new URL(server), chosen);
  if (!proxy) return null;
  return URL.canParse(proxy) ? new URL(proxy).host : 'in HTTPS_PROXY';
}

/** A poll whose answer is dropped, with no renewal of the credential: a check changes nothing here. */
async function askAbout(root: Root, identity: Identity, loaded: PublicTrust): Promise<Check> {
  const { retired, cloneFlag } = readLedger(root);
  const changed = changedMarks(identity.marks, marksOf(root, identity.key));
  if (changed)
    return failed('identity', `This is not the machine that enrolled: it has another ${changed}.`, REPLACE);
  if (cloneFlag) return failed('identity', cloneFlag, 'After the flag is cleared: sudo lockstep-agent sync');
  if (retired) return ok('identity', 'This ephemeral device has synced once and retired.');
  const body = pollBody(root, loaded.state === 'verified' ? loaded.trust : null, 0);
  try {
    await clientFor(identity).call(agentRoutes.poll, { body }, SHORT_TIMEOUT);
    return ok('identity', 'The server knows this device.');
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code === 'device-revoked')
      return failed(
        'identity',
        'An administrator has revoked this device.',
        `Ask for a new token, then: ${REPLACE}`,
      );
    if (error.code !== 'unauthorized')
      return failed('identity', error.message, "Try again, then read the server's log.");
    const fix = `Renew it with "sudo lockstep-agent sync". If the server has lost the device: ${REPLACE}`;
    return failed('identity', "The server does not know this device's credential.", fix);
  }
}

function checkClock(aheadSeconds: number): Check {
  if (Number.isNaN(aheadSeconds)) return notChecked('clock', 'The server did not give its time.');
  const gap = Math.abs(aheadSeconds);
  if (gap <= MAX_SKEW_SECONDS) return ok('clock', `Within ${gap + 1} s of the server's.`);
  return failed(
    'clock',
    `It is ${gap.toLocaleString('en-US')} s ${aheadSeconds > 0 ? 'ahead of' : 'behind'} the server's, so leases and exceptions are judged by the wrong time.`,
    'Turn on network time, here or on the server. On Linux: sudo timedatectl set-ntp true',
  );
}
