/** "1,204", or with a noun "1 device" and "1,204 devices". */
export function count(number: number, one?: string, many = `${one}s`): string {
  const figure = number.toLocaleString('en');
  return one ? `${figure} ${number === 1 ? one : many}` : figure;
}

const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

/** In the largest unit that is exact: "7 days", "90 minutes". */
export function durationText(seconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => seconds % each === 0) ?? ['second', 1];
  return count(seconds / size, unit);
}

/** Spells out the characters that reverse the text after them, which could disguise a name or a request. */
export function visible(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}
