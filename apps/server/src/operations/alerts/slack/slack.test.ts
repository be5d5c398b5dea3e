import type { AlertType, DeviceAlert } from '@lockstep/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { topicMessage } from './message.js';
import { afterAlert, sendAt, type Notice, type Topic } from './notices.js';

const MINUTE = 60_000;
const link = (path: string) => `https://lockstep.example.com${path}`;

function folded(before: Notice[], ...types: (AlertType | 'woke')[]) {
  return types.reduce((notices, type) => {
    const newFaults = type === 'woke' ? [] : ['domains'];
    const data = { device: 'id', hostname: 'laptop', owner: null, cause: 'Why.', newFaults } as DeviceAlert;
    return afterAlert(notices, { type: type === 'woke' ? 'device.lapsed' : type, data }, 0, 5000 * MINUTE);
  }, before);
}
const told = (notices: Notice[]) => notices.map((notice) => ({ ...notice, toldAt: new Date(0) }));
const untold = (notices: Notice[]) =>
  notices.filter(({ toldAt }) => !toldAt).map(({ topic, dueAt }) => [topic, Number(dueAt) / MINUTE]);

test('a sleep is no news, even during a lapse, but a long silence and its end are', () => {
  const [lapsed, silent] = [told(folded([], 'device.lapsed')), folded([], 'device.silent')];
  expect(folded(silent, 'device.recovered')).toEqual([]);
  expect(folded(lapsed, 'device.silent', 'woke')).toEqual(lapsed);
  expect(untold(silent)).toEqual([['silent', 5000]]);
  expect(untold(folded(told(silent), 'device.recovered'))).toEqual([['recovered', 15]]);
});

test('a flapping device stays one lapse, and a brief lapse is still told', () => {
  const lapsed = told(folded([], 'device.lapsed'));
  expect(folded(lapsed, 'device.recovered', 'device.lapsed')).toEqual(lapsed);
  expect(untold(folded([], 'device.lapsed', 'device.recovered'))).toEqual([
    ['lapsed:domains', 0],
    ['recovered', 15],
  ]);
});

/** The minutes at which a topic's messages go out, and how many notices each holds. */
function messagesFor(topic: Topic, arrivals: number[]) {
  const sent: [number, number][] = [];
  for (let [minute, left] = [0, arrivals]; left.length > 0; minute += 0.5) {
    const due = left.filter((at) => at <= minute);
    if (due.length === 0) continue;
    const [firstAt, lastAt, last] = [new Date(due[0]! * MINUTE), new Date(due.at(-1)! * MINUTE), sent.at(-1)];
    const toldAt = last ? new Date(last[0] * MINUTE) : null;
    if (sendAt({ topic, count: 0, firstAt, lastAt, toldAt }) > minute * MINUTE) continue;
    sent.push([minute, due.length]);
    left = left.slice(due.length);
  }
  return sent;
}
const spread = (count: number, minutes: number) =>
  Array.from({ length: count }, (_, index) => (index * minutes) / count);

test('5,000 devices that trickle in over minutes are one message, and later ones are not lost', () => {
  expect(messagesFor('lapsed:domains', [0])).toEqual([[1, 1]]);
  expect(messagesFor('lapsed:domains', spread(5000, 14))).toEqual([[15, 5000]]);
  expect(messagesFor('lapsed:domains', [0, 5, 10, 20])).toEqual([
    [1, 1],
    [35, 3],
  ]);
  expect(messagesFor('tampered', spread(5000, 60))).toHaveLength(2);
  expect(messagesFor('silent', spread(5000, 60))).toEqual([[120, 5000]]);
  expect(messagesFor('exception', [0])).toEqual([[0.5, 1]]);
});

test("users' text is escaped, on one line, and only in plain text", () => {
  const name = '<!channel> <@U1> @here *bold* https://evil.example.com';
  const lines = [{ name, text: '<https://evil.example.com|Open>\n&lt;\u202e', path: '/devices/id' }];
  const open = '<https://lockstep.example.com/devices/id|Open in Lockstep>';
  const text =
    '&lt;!channel&gt; &lt;@U1&gt; @here *bold* https://evil.example.com\n' +
    '&lt;https://evil.example.com|Open&gt; &amp;lt;\\u202e';
  expect(topicMessage('lapsed:domains', 1, lines, link)).toEqual({
    text: `The domains lock lapsed on 1 device. ${open}`,
    blocks: [
      {
        type: 'header',
        text: { type: 'plain_text', text: 'The domains lock lapsed on 1 device', emoji: false },
      },
      { type: 'section', text: { type: 'plain_text', text, emoji: false } },
      { type: 'section', text: { type: 'mrkdwn', text: open, verbatim: true } },
    ],
    unfurl_links: false,
    unfurl_media: false,
  });
});

test("any text keeps within Slack's limits, and is cut between entities and characters", () => {
  const text = fc.string({ unit: fc.constantFrom('&', '<', '😀', 'a', '\0'), maxLength: 1200, size: 'max' });
  fc.assert(
    fc.property(text, text, (name, cause) => {
      const lines = Array.from({ length: 60 }, () => ({ name, text: cause, path: '/' }));
      const texts = topicMessage('tampered', 5000, lines, () => null).blocks!.map(
        (block: any) => block.text.text,
      );
      expect(texts).toHaveLength(12);
      expect([texts[0], texts[11]]).toEqual(['Tampering was noticed on 5,000 devices', 'And 4,990 more.']);
      expect(texts[1].length).toBeLessThan(1000);
      expect(texts[1]).not.toMatch(/[<>\0\p{Cs}]|&(?!amp;|lt;)/u);
    }),
    { seed: 1, numRuns: 30 },
  );
});
