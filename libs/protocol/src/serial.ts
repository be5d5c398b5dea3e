/** What firmware says when its maker set no serial number, and what an MDM says when it has none. */
const PLACEHOLDER =
  /^([-0.?\s]*|x+|n\/?a|none|null|unknown|invalid|not (specified|applicable|available)|default string|to be filled by o\.?e\.?m\.?|(system|chassis) ?serial ?number|0?123456789)$/i;

/** The serial number in `text`, or null when it names no one machine. */
export function usableSerial(text: string): string | null {
  const serial = text.replace(/\p{Cc}/gu, '').trim();
  return serial.length > 128 || PLACEHOLDER.test(serial) ? null : serial;
}
