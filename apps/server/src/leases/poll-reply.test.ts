import { expect, test } from 'vitest';
import { pollReply } from './poll-reply.js';

const offer = { keys: { rootChain: ['r.o.ot'], keySet: 'k.e.ys' }, lease: 'l.ea.se' };

test.each([
  { offer: null },
  { offer: null, merged: true },
  { offer },
  { offer: { ...offer, revision: 'r.e-v_.1' }, proofRequest: '2027-01-02T03:04:05.000Z' },
  { offer: { ...offer, monitored: 'm.o.n' } },
  { offer: { ...offer, revision: 'r.e.v', monitored: 'm.o.n' } },
])('the reply is the JSON of %j, with no byte to spare', (answer) => {
  expect(JSON.parse((pollReply(answer).body as Buffer).toString())).toEqual(answer);
});
