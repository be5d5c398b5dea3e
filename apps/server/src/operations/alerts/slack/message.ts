// The body of a Slack message. Users' text goes only into `plain_text` objects, where Slack formats, links and mentions
// nothing. The fallback text, which it does parse, and the one `mrkdwn` object hold only the server's own words.
import { count, plain } from '@lockstep/terminal';
import { isLapse, type Line, type Topic } from './notices.js';

/** With the next two, this keeps a message far below Slack's 50 blocks, and a block below its 3,000 characters. */
export const LINES_SHOWN = 10;
const MAX_NAME = 200;
const MAX_TEXT = 700;

export interface SlackMessage {
  /** For notifications, and for receivers that take no blocks. */
  text: string;
  blocks?: object[];
  unfurl_links: false;
  unfurl_media: false;
}

/** `lines` are the first of `total`. `link` turns a path in the console into a URL, if it can. */
export function topicMessage(
  topic: Topic,
  total: number,
  lines: readonly Line[],
  link: (path: string) => string | null,
): SlackMessage {
  const [title, list] = headingOf(topic, total);
  const shown = lines.slice(0, LINES_SHOWN);
  const texts = shown.map(({ name, text }) => `${literal(name, MAX_NAME)}\n${literal(text, MAX_TEXT)}`);
  if (total > shown.length) texts.push(`And ${(total - shown.length).toLocaleString('en-US')} more.`);
  return messageOf(title, texts, link(total === 1 && shown[0] ? shown[0].path : list));
}

export function testMessage(actor: string, url: string | null): SlackMessage {
  return messageOf('Test message', [`${literal(actor, MAX_NAME)} checked that alerts arrive here.`], url);
}

function messageOf(title: string, texts: string[], url: string | null): SlackMessage {
  const link = url && `<${escape(url)}|Open in Lockstep>`;
  const plainText = (text: string): object => ({ type: 'plain_text', text, emoji: false });
  return {
    text: link ? `${title}. ${link}` : `${title}.`,
    blocks: [
      { type: 'header', text: plainText(title) },
      ...texts.map((text) => ({ type: 'section', text: plainText(text) })),
      ...(link ? [{ type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } }] : []),
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}

/** The title, and the console's page for several. */
function headingOf(topic: Topic, total: number): [title: string, path: string] {
  const devices = count(total, 'device');
  if (isLapse(topic)) {
    const fault = topic.slice('lapsed:'.length);
    const what = fault === 'proof' ? 'A proof failed' : `The ${fault} lock lapsed`;
    return [`${what} on ${devices}`, '/devices?verdict=non-compliant'];
  }
  const headings: Record<typeof topic, [string, string]> = {
    tampered: [`Tampering was noticed on ${devices}`, '/devices'],
    silent: [`${devices} stopped reporting`, '/devices?verdict=unknown'],
    recovered: [`${devices} recovered`, '/devices'],
    exception: [`${count(total, 'exception awaits', 'exceptions await')} approval`, '/approvals/exceptions'],
    approval: [`${count(total, 'change awaits', 'changes await')} approval`, '/approvals'],
  };
  return headings[topic];
}

/** On one line, and at most `max` long as it is sent. It is never cut inside an entity or a character. */
function literal(text: string, max: number): string {
  const whole = escape(plain(text.replace(/\s+/g, ' ')));
  return whole.length <= max ? whole : `${whole.slice(0, max - 1).replace(/(&\w*|\p{Cs})$/u, '')}…`;
}

function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
