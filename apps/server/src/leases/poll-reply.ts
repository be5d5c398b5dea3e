// The JSON of a poll's reply. A revision is nearly all of it, and each device of a fleet gets the same one.
import type { agentRoutes, ResponseOf } from '@lockstep/protocol';
import { RawReply } from '../platform/index.js';

const HEADERS = { 'content-type': 'application/json; charset=utf-8' };

/**
 * Copies the revisions in as they are, where `JSON.stringify` would look at each character, and so would the encoder.
 * They must be compact JWS, which has nothing to escape and only ASCII.
 */
export function pollReply({ offer, ...rest }: ResponseOf<typeof agentRoutes.poll>): RawReply {
  if (!offer) return new RawReply(200, HEADERS, JSON.stringify({ offer, ...rest }));
  const { keys, lease, revision, monitored } = offer;
  const head = JSON.stringify({ ...rest, offer: { keys, lease } }).slice(0, -'}}'.length);
  const tail = [
    ...(revision ? [',"revision":"', revision, '"'] : []),
    ...(monitored ? [',"monitored":"', monitored, '"'] : []),
    '}}',
  ];
  const bytes = Buffer.allocUnsafe(tail.reduce((sum, { length }) => sum + length, Buffer.byteLength(head)));
  let at = bytes.write(head);
  for (const text of tail) at += bytes.write(text, at, 'latin1');
  return new RawReply(200, HEADERS, bytes);
}
