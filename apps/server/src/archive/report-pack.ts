// Many of one device's signed reports in a few bytes each, and back, exactly. It knows nothing of what a report says.
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants, deflateRawSync, inflateRawSync } from 'node:zlib';

/** Times are in milliseconds. `madeMs` is by the device's clock. */
export interface ReportDates {
  counter: number;
  madeMs: number;
  receivedMs: number;
}

export interface ArchivedReport extends ReportDates {
  /** The compact JWS, as received. */
  signed: string;
}

export interface Pack {
  /** Apart from the rest, since many readers need nothing else. */
  dates: Buffer;
  /** Brotli of a table of lengths, and then of every header, every payload and every signature, out of base64. */
  packed: Buffer;
}

const SEGMENTS = 3;
/** In place of a signature's length: the text is no compact JWS, and is kept whole as the payload. */
const VERBATIM = -1;
/** The window reaches back past the largest report, so one that repeats the last costs almost nothing. */
const BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 22 } };

/** Compresses on the thread pool. */
export async function pack(reports: readonly ArchivedReport[]): Promise<Pack> {
  const lengths = Buffer.alloc(4 * SEGMENTS * reports.length);
  const columns: Buffer[][] = [[], [], []];
  for (const [index, { signed }] of reports.entries()) {
    const segments = segmentsOf(signed);
    for (const [place, bytes] of (segments ?? [Buffer.alloc(0), Buffer.from(signed)]).entries()) {
      columns[place]?.push(bytes);
      lengths.writeInt32BE(bytes.length, 4 * (SEGMENTS * index + place));
    }
    if (!segments) lengths.writeInt32BE(VERBATIM, 4 * (SEGMENTS * index + 2));
  }
  const packed = await promisify(brotliCompress)(Buffer.concat([lengths, ...columns.flat()]), BROTLI);
  return { dates: packDates(reports), packed };
}

export async function unpack({ dates, packed }: Pack): Promise<ArchivedReport[]> {
  const reports = unpackDates(dates);
  const bytes = await promisify(brotliDecompress)(packed);
  let at = 4 * SEGMENTS * reports.length;
  const column = (place: number): (Buffer | null)[] =>
    reports.map((_, index) => {
      const length = bytes.readInt32BE(4 * (SEGMENTS * index + place));
      return length === VERBATIM ? null : bytes.subarray(at, (at += length));
    });
  const [headers, payloads, signatures] = [column(0), column(1), column(2)];
  return reports.map((report, index) => {
    const [header, payload, signature] = [headers[index], payloads[index], signatures[index]];
    const signed = signature
      ? [header, payload, signature].map((segment) => segment?.toString('base64url')).join('.')
      : String(payload);
    return { ...report, signed };
  });
}

/** Null unless encoding them again gives the same text. */
function segmentsOf(signed: string): Buffer[] | null {
  const texts = signed.split('.');
  const segments = texts.map((text) => Buffer.from(text, 'base64url'));
  const isExact = segments.every((bytes, place) => bytes.toString('base64url') === texts[place]);
  return isExact && segments.length === SEGMENTS ? segments : null;
}

/** Three columns of differences, which are small: an agent takes its counter from its clock. */
function packDates(reports: readonly ReportDates[]): Buffer {
  const bytes = Buffer.alloc(3 * 8 * reports.length);
  let before = 0n;
  for (const [index, { counter, madeMs, receivedMs }] of reports.entries()) {
    const made = BigInt(madeMs);
    for (const [place, value] of [made - before, BigInt(counter) - made, BigInt(receivedMs) - made].entries())
      bytes.writeBigInt64BE(value, 8 * (place * reports.length + index));
    before = made;
  }
  return deflateRawSync(bytes);
}

export function unpackDates(dates: Buffer): ReportDates[] {
  const bytes = inflateRawSync(dates);
  const length = bytes.length / (3 * 8);
  let made = 0n;
  return Array.from({ length }, (_, index) => {
    const value = (place: number): bigint => bytes.readBigInt64BE(8 * (place * length + index));
    made += value(0);
    return { counter: Number(made + value(1)), madeMs: Number(made), receivedMs: Number(made + value(2)) };
  });
}
