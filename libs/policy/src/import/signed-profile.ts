// The content of a CMS SignedData message (RFC 5652). Apple's tools write indefinite lengths and split the content.
const SIGNED_DATA = '2a864886f70d010702';
const MAX_DEPTH = 32;

interface Element {
  /** Empty for a constructed element. */
  bytes: Uint8Array;
  children: Element[];
  end: number;
}

function elementAt(data: Uint8Array, start: number, depth: number): Element {
  const [tag, first] = [data[start], data[start + 1]];
  if (tag === undefined || first === undefined || depth > MAX_DEPTH) throw new RangeError('malformed');
  const from = start + 2 + (first > 0x80 ? first - 0x80 : 0);
  const length =
    first < 0x80 ? first : data.subarray(start + 2, from).reduce((sum, byte) => sum * 256 + byte, 0);
  if (from + length > data.length) throw new RangeError('cut short');
  if ((tag & 0x20) === 0)
    return { bytes: data.subarray(from, from + length), children: [], end: from + length };
  const indefinite = first === 0x80;
  const children: Element[] = [];
  let at = from;
  while (indefinite ? data[at] !== 0 : at < from + length) {
    const child = elementAt(data, at, depth + 1);
    children.push(child);
    at = child.end;
  }
  return { bytes: new Uint8Array(), children, end: indefinite ? at + 2 : at };
}

function leaves({ bytes, children }: Element): Uint8Array[] {
  return children.length > 0 ? children.flatMap(leaves) : [bytes];
}

/** Null for anything else, an encrypted message included. The signature is not verified. */
export function signedContent(data: Uint8Array): Uint8Array | null {
  try {
    const [type, wrapper] = elementAt(data, 0, 0).children;
    const content = wrapper?.children[0]?.children[2]?.children[1];
    if (!type || !content || Buffer.from(type.bytes).toString('hex') !== SIGNED_DATA) return null;
    return Buffer.concat(leaves(content));
  } catch (failure) {
    if (failure instanceof RangeError) return null;
    throw failure;
  }
}
