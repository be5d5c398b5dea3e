// The orders of the device list, as SQL on the alias `device`. Enrolment breaks ties, so each order is total.
import type { DeviceSort } from '@lockstep/protocol';
import type { ObjectLiteral, SelectQueryBuilder } from 'typeorm';
import * as z from 'zod';
import { invalidField, readCursor, storable } from '../../platform/index.js';

/** Where a device stands in an order. It stays valid when that device changes. */
export interface Place {
  position: number;
  key: string | Date | null;
}

/** All that `selectPlaces` reads. */
export const PLACE_COLUMNS = ['position', 'hostname', 'reported_at'].map(
  (name) => `device.${name} AS ${name}`,
);

const KEYS = {
  // Cut short, so that any hostname fits a cursor.
  hostname: {
    sql: 'lower(left(device.hostname, 100)) COLLATE "C"',
    given: 'CAST(:key AS text)',
    // The same expression, which is then computed once for each device.
    shown: 'lower(left(device.hostname, 100)) COLLATE "C"',
    schema: z.string().refine((text) => storable(text) === text),
  },
  reported: {
    sql: "coalesce(device.reported_at, '-infinity')",
    given: "coalesce(CAST(:key AS timestamptz), '-infinity')",
    shown: 'device.reported_at',
    schema: z.iso.datetime().pipe(z.coerce.date()).nullable(),
  },
};

function keyOf(sort: DeviceSort): (typeof KEYS)[keyof typeof KEYS] | undefined {
  if (sort.endsWith('hostname')) return KEYS.hostname;
  return sort.endsWith('reported') ? KEYS.reported : undefined;
}

/** Makes `query` select the `Place` of each device that follows `after`, in order. */
export function selectPlaces(
  query: SelectQueryBuilder<ObjectLiteral>,
  sort: DeviceSort,
  after?: Place,
): void {
  const [direction, beyond] = sort.startsWith('-') ? (['DESC', '<'] as const) : (['ASC', '>'] as const);
  const key = keyOf(sort);
  query.select('device.position', 'position').addSelect(key?.shown ?? 'NULL', 'key');
  if (key) query.addOrderBy(key.sql, direction);
  query.addOrderBy('device.position', direction);
  if (!after) return;
  const [own, given] = key ? [`${key.sql}, `, `${key.given}, `] : ['', ''];
  query.andWhere(`(${own}device.position) ${beyond} (${given}CAST(:position AS bigint))`, after);
}

export function cursorOf(sort: DeviceSort, { position, key }: Place): string {
  if (!keyOf(sort)) return String(position);
  return Buffer.from(JSON.stringify([sort, key, position])).toString('base64url');
}

export function placeOf(sort: DeviceSort, cursor: string): Place {
  const order = keyOf(sort);
  if (!order) return { position: readCursor(cursor), key: null };
  try {
    const [, key, position] = z
      .tuple([z.literal(sort), order.schema, z.int()])
      .parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
    return { position, key };
  } catch {
    throw invalidField('query.cursor', 'pass the "next" of the page before, with the same "sort"');
  }
}
