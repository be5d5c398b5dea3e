// Statements for any number of an entity's rows at once. Those that write take one array for each column.
import type { EntityMetadata, ObjectLiteral } from 'typeorm';

type Statement = [sql: string, parameters: unknown[]];

interface Source {
  /** The quoted names of the columns that the rows give, and of those outside the primary key. */
  names: string[];
  changed: string[];
  keys: string[];
  from: string;
  arrays: unknown[];
}

/**
 * A SELECT list that gives each column its property name. The plain rows can then replace entities, which cost far
 * more to make.
 */
export function selectionOf({ columns }: EntityMetadata, alias: string): string {
  return columns
    .map(({ query, databaseName, propertyName }) => {
      const value = query ? `(${query(alias)})` : `${alias}."${databaseName}"`;
      return `${value} AS "${propertyName}"`;
    })
    .join();
}

export function insertsOf(entity: EntityMetadata, rows: readonly ObjectLiteral[]): Statement[] {
  return sourcesOf(entity, rows).map(({ names, from, arrays }) => [
    `INSERT INTO ${entity.tableName} (${names.join()}) SELECT * FROM ${from}`,
    arrays,
  ]);
}

/** No two rows may share a primary key. */
export function upsertsOf(entity: EntityMetadata, rows: readonly ObjectLiteral[]): Statement[] {
  return sourcesOf(entity, rows).map(({ names, changed, keys, from, arrays }) => [
    `INSERT INTO ${entity.tableName} (${names.join()}) SELECT * FROM ${from}
     ON CONFLICT (${keys.join()}) DO UPDATE SET ${changed.map((name) => `${name} = excluded.${name}`).join()}`,
    arrays,
  ]);
}

/** Each row gives its primary key, and the fields to change. */
export function updatesOf(entity: EntityMetadata, rows: readonly ObjectLiteral[]): Statement[] {
  return sourcesOf(entity, rows).map(({ names, changed, keys, from, arrays }) => {
    // ANY keeps the planner to the key's index, where the join alone may read the whole table.
    const same = keys.map(
      (key) => `own.${key} = given.${key} AND own.${key} = ANY ($${names.indexOf(key) + 1})`,
    );
    return [
      `UPDATE ${entity.tableName} own SET ${changed.map((name) => `${name} = given.${name}`).join()}
       FROM ${from} WHERE ${same.join(' AND ')}`,
      arrays,
    ];
  });
}

/** Groups the rows by which fields they give. Each group becomes one statement. */
function sourcesOf(entity: EntityMetadata, rows: readonly ObjectLiteral[]): Source[] {
  const stored = entity.columns.filter(({ isVirtualProperty }) => !isVirtualProperty);
  const groups = new Map<string, { columns: typeof stored; alike: ObjectLiteral[] }>();
  for (const row of rows) {
    const columns = stored.filter(({ propertyName }) => row[propertyName] !== undefined);
    const shape = columns.map(({ propertyName }) => propertyName).join();
    if (!groups.has(shape)) groups.set(shape, { columns, alike: [] });
    groups.get(shape)?.alike.push(row);
  }
  return [...groups.values()].map(({ columns, alike }) => {
    const quoted = (some: typeof stored): string[] => some.map(({ databaseName }) => `"${databaseName}"`);
    const casts = columns.map(({ type }, index) => `$${index + 1}::${String(type)}[]`);
    return {
      names: quoted(columns),
      changed: quoted(columns.filter(({ isPrimary }) => !isPrimary)),
      keys: quoted(entity.primaryColumns),
      from: `unnest(${casts.join()}) given (${quoted(columns).join()})`,
      arrays: columns.map(({ type, propertyName }) => {
        const values = alike.map((row): unknown => {
          const value: unknown = row[propertyName];
          return value !== null && (type === 'json' || type === 'jsonb') ? JSON.stringify(value) : value;
        });
        return arrayParameter(String(type), values);
      }),
    };
  });
}

/** The types whose binary form is their text in UTF-8, with PostgreSQL's number for each. */
const TEXT_TYPES: Record<string, number> = { text: 25, json: 114 };
const NULL = -1;

/**
 * A parameter for `$1::TYPE[]`. `pg` sends a buffer as it is, where it would escape each quote of a list's text, and
 * copy that text five times. Lists of other types are left to it.
 */
export function arrayParameter(type: string, values: unknown[]): Buffer | unknown[] {
  const oid = TEXT_TYPES[type];
  if (oid === undefined || !values.every((value) => value === null || typeof value === 'string'))
    return values;
  // Dimensions, whether any is null, the type, the length and the first index. Then each value after its size.
  const head = [1, Number(values.includes(null)), oid, values.length, 1];
  const textBytes = values.reduce((sum, value) => sum + Buffer.byteLength(value ?? ''), 0);
  const bytes = Buffer.allocUnsafe(4 * (head.length + values.length) + textBytes);
  let at = 0;
  for (const number of head) at = bytes.writeInt32BE(number, at);
  for (const value of values) {
    const size = value === null ? 0 : bytes.write(value, at + 4);
    at = bytes.writeInt32BE(value === null ? NULL : size, at) + size;
  }
  return bytes;
}

/** SQL for a time in whole milliseconds since 1970. */
export const inMs = (column: string): string => `floor(extract(epoch FROM ${column}) * 1000)::bigint`;
