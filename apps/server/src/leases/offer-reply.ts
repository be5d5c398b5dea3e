import type { Offer } from '@lockstep/trust';
import { RawReply } from '../platform/index.js';

const HEADERS = { 'content-type': 'application/json; charset=utf-8' };

/**
 * A poll's reply, copied from its parts. A compact JWS is ASCII that JSON does not escape, so a publish need not
 * escape, join and encode the same revision for each device.
 */
export function offerReply(
  { keys, lease, revision, monitored }: Offer,
  proofRequest: string | undefined,
): RawReply {
  const parts = [
    '{"offer":{"keys":',
    JSON.stringify({ rootChain: keys.rootChain, keySet: keys.keySet }),
    ...field('lease', lease),
    ...field('revision', revision),
    ...field('monitored', monitored),
    '}',
    ...field('proofRequest', proofRequest),
    '}',
  ];
  const body = Buffer.allocUnsafe(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) at += body.write(part, at, 'latin1');
  return new RawReply(200, HEADERS, body);
}

function field(name: string, plain: string | undefined): string[] {
  return plain === undefined ? [] : [`,"${name}":"`, plain, '"'];
}
