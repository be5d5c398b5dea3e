import { useForceUpdate, useInterval } from '@mantine/hooks';
import type { ReactNode } from 'react';

const UNITS: [Intl.RelativeTimeFormatUnit, seconds: number][] = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
];
const relative = new Intl.RelativeTimeFormat('en');
const exact = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'long' });

function fromNow(at: Date): string {
  const seconds = (at.getTime() - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (unit) return relative.format(Math.round(seconds / unit[1]), unit[0]);
  return seconds > 5 ? 'in under a minute' : 'just now';
}

/** "3 hours ago", with the exact time on hover; or with `exactly`, the other way round. */
export function Time({ at, exactly }: { at: string | null; exactly?: boolean }): ReactNode {
  useInterval(useForceUpdate(), 30_000, { autoInvoke: true });
  if (at === null) return 'never';
  const forms = [fromNow(new Date(at)), exact.format(new Date(at))];
  const [text, title] = exactly ? forms.toReversed() : forms;
  return (
    <time dateTime={at} title={title} style={{ whiteSpace: 'nowrap' }}>
      {text}
    </time>
  );
}

const TIME = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

/** A sentence from the server, with its RFC 3339 times in the reader's own zone. */
export function DatedText({ text }: { text: string }): ReactNode {
  return text
    .split(TIME)
    .map((part, index) =>
      index % 2 === 1 && !Number.isNaN(Date.parse(part)) ? <Time key={index} at={part} exactly /> : part,
    );
}
