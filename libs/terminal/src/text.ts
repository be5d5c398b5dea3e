import picocolors from 'picocolors';

/**
 * Colour on a terminal only. The answer must be a boolean: a pipe's `isTTY` is undefined, and given that,
 * picocolors decides for itself and colours every pipe in CI and on Windows.
 */
export const style = picocolors.createColors(
  !process.env.NO_COLOR && process.env.TERM !== 'dumb' && Boolean(process.stdout.isTTY),
);

/** Spells out control and direction characters, so that other people's text cannot drive the terminal. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

/** The same for text whose line breaks and tabs belong to it. */
export function plainLines(text: string): string {
  return text.replace(/[^\n\t]+/g, (run) => plain(run.replace(/\r$/, '')));
}

/** JSON that a terminal shows as text: `JSON.stringify` leaves C1 controls and direction marks raw. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    escaped,
  );
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** "1 device", "2 devices". */
export function count(amount: number, singular: string, plural = `${singular}s`): string {
  // The first `toLocaleString` takes 10 ms to load its tables.
  const digits = Number.isInteger(amount)
    ? String(amount).replace(/\B(?=(\d{3})+$)/g, ',')
    : amount.toLocaleString('en-US');
  return `${digits} ${amount === 1 ? singular : plural}`;
}

const GOOD = ['compliant', 'held', 'active', 'created', 'updated', 'allowed', 'sandboxed', 'ok'];
const BAD = ['non-compliant', 'broken', 'unavailable', 'error', 'widens', 'revoked', 'failed'];
const DOUBTFUL = [
  'unknown',
  'unmanaged',
  'exempt',
  'warning',
  'expired',
  'suspended',
  'mixed',
  'not-checked',
  'not-read',
];

/** Colours a state's own name, so that nothing is told by colour alone. */
export function state(name: string): string {
  if (GOOD.includes(name)) return style.green(name);
  if (BAD.includes(name)) return style.red(name);
  return DOUBTFUL.includes(name) ? style.yellow(name) : plain(name);
}
