// Finds what today's programs have lost or changed. What they add is never a difference.

export interface Difference {
  /** The view or command, then the field: `/devices items[steady].verdict`. */
  where: string;
  /** Undefined for a list's item that is new. */
  was: any;
  /** Undefined for what is gone. */
  is: any;
}

const isObject = (value: unknown): value is Record<string, any> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Fields that tell a list's items apart, in the order in which they are tried. */
const NAMES = [['hostname'], ['name'], ['id'], ['code', 'file', 'path'], ['at', 'lock'], ['path', 'value']];

/** Items are matched by name where they have one, so that a new item does not shift the rest. */
function byName(was: any[], is: any[]): [Map<string, any>, Map<string, any>] {
  const nameBy = (keys: string[]) => (item: any) =>
    keys.every((key) => item?.[key] !== undefined)
      ? keys.map((key) => (isObject(item[key]) ? JSON.stringify(item[key]) : item[key])).join(' ')
      : '';
  const tellsApart = (name: (item: any) => string) =>
    [was, is].every(
      (list) => new Set(list.map(name)).size === list.length && list.every((item) => name(item) !== ''),
    );
  const plain = (item: any) => (typeof item === 'string' ? item : '');
  const name =
    [plain, ...NAMES.map(nameBy)].find(tellsApart) ?? ((_: unknown, index: number) => String(index));
  const mapOf = (list: any[]) => new Map(list.map((item, index) => [name(item, index), item]));
  return [mapOf(was), mapOf(is)];
}

/** Every released value must be there and equal. An object may gain fields; a list may not gain items. */
export function changedValues(was: any, is: any, where: string, dot = ' '): Difference[] {
  if (isObject(was) && isObject(is))
    return Object.keys(was).flatMap((key) => changedValues(was[key], is[key], where + dot + key, '.'));
  if (!Array.isArray(was) || !Array.isArray(is)) return was === is ? [] : [{ where, was, is }];

  const [before, after] = byName(was, is);
  const names = [...new Set([...before.keys(), ...after.keys()])];
  const differences = names.flatMap((name) =>
    changedValues(before.get(name), after.get(name), `${where}[${name}]`, '.'),
  );
  const order = (of: Map<string, any>) =>
    [...of.keys()].filter((name) => before.has(name) && after.has(name)).join();
  if (order(before) !== order(after))
    differences.push({ where: `${where} order`, was: order(before), is: order(after) });
  return differences;
}

const typeOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);

/** Keys that are data, not fields: ids, hashes and paths. */
const isData = (key: string) => /^[\da-f-]{16,}$|\//.test(key);

/** Each field of a value, with the types that it has anywhere: `{ "$.items[].id": "string", "$.next": "null" }`. */
export function fieldsOf(answer: unknown): Record<string, string> {
  const types = new Map<string, Set<string>>();
  const visit = (value: unknown, path: string) => {
    types.set(path, (types.get(path) ?? new Set<string>()).add(typeOf(value)));
    if (Array.isArray(value)) for (const item of value) visit(item, `${path}[]`);
    else if (isObject(value))
      for (const [key, item] of Object.entries(value)) visit(item, `${path}.${isData(key) ? '*' : key}`);
  };
  visit(answer, '$');
  return Object.fromEntries([...types].map(([path, found]) => [path, [...found].sort().join(' ')]));
}

/** Every released field must be there with each type that it had. One that was only ever null may have any. */
export function lostFields(released: Record<string, string>, answer: unknown, command: string): Difference[] {
  const today = fieldsOf(answer);
  return Object.entries(released)
    .map(([field, was]) => ({ where: `${command} ${field}`, was, is: today[field] }))
    .filter(({ was, is }) => !is || was.split(' ').some((type) => type !== 'null' && !is.includes(type)));
}

/** A route's inputs and replies, flattened. */
interface Api {
  /** What a caller may rely on: a route, a role that may call it, a field, its type, one of its values. */
  offers: Set<string>;
  /** What a caller must cope with, and the route or field that it belongs to. */
  demands: Map<string, string>;
  /** Bounds on inputs, as numbers that are stricter when lower. */
  limits: Map<string, number>;
}

function flatten(document: any): Api {
  const api: Api = { offers: new Set(), demands: new Map(), limits: new Map() };
  const resolve = (node: any) =>
    node.$ref
      ?.split('/')
      .slice(1)
      .reduce((parent: any, key: string) => parent[key], document) ?? node;

  function visit(node: any, at: string, isInput: boolean, outer: unknown[] = []): void {
    const schema = resolve(node);
    if (outer.includes(schema)) return;
    const inner = (child: any, path: string) => visit(child, path, isInput, [...outer, schema]);
    api.offers.add(at);
    for (const variant of [schema.anyOf, schema.oneOf, schema.allOf].flatMap((list) => list ?? []))
      inner(variant, at);
    for (const type of [schema.type ?? []].flat()) {
      if (isInput || type !== 'null') api.offers.add(`${at} is ${type}`);
      if (!isInput) api.demands.set(`${at} may be ${type}`, at);
    }
    const values = schema.enum ?? ('const' in schema ? [schema.const] : []);
    for (const value of values) api.offers.add(`${at} = ${JSON.stringify(value)}`);
    if (isInput && values.length > 0) api.demands.set(`${at} takes only listed values`, at);
    for (const key of isInput ? ['maximum', 'maxLength', 'maxItems', 'minimum', 'minLength', 'minItems'] : [])
      if (key in schema) api.limits.set(`${at} ${key}`, key.startsWith('max') ? schema[key] : -schema[key]);
    for (const [name, field] of Object.entries(schema.properties ?? {})) inner(field, `${at}.${name}`);
    for (const name of schema.required ?? []) {
      if (isInput) api.demands.set(`${at}.${name} is required`, at);
      else api.offers.add(`${at}.${name} is always there`);
    }
    if (schema.items) inner(schema.items, `${at}[]`);
    if (isObject(schema.additionalProperties)) inner(schema.additionalProperties, `${at}.*`);
  }

  for (const [path, methods] of Object.entries<any>(document.paths)) {
    for (const [method, { security, parameters, requestBody, responses }] of Object.entries<any>(methods)) {
      const route = `${method.toUpperCase()} ${path}`;
      api.offers.add(route);
      for (const caller of security?.length ? security : ['anyone'])
        api.offers.add(`${route} for ${JSON.stringify(caller)}`);
      for (const { name, in: place, required, schema } of (parameters ?? []).map(resolve)) {
        visit(schema, `${route} ${place} ${name}`, true);
        if (required) api.demands.set(`${route} ${place} ${name} is required`, route);
      }
      if (requestBody?.required) api.demands.set(`${route} body is required`, route);
      for (const [part, message] of [['body', requestBody ?? {}], ...Object.entries(responses)])
        for (const [type, { schema }] of Object.entries<any>(resolve(message).content ?? {}))
          visit(schema ?? {}, `${route} ${part} ${type} $`, part === 'body');
    }
  }
  return api;
}

/** What would break a caller that was written for the released OpenAPI document. */
export function brokenPromises(releasedDocument: unknown, document: unknown): Difference[] {
  const [released, today] = [flatten(releasedDocument), flatten(document)];
  return [
    ...[...released.offers]
      .filter((offer) => !today.offers.has(offer))
      .map((where) => ({ where, was: true, is: undefined })),
    ...[...today.demands]
      .filter(([demand, owner]) => !released.demands.has(demand) && released.offers.has(owner))
      .map(([where]) => ({ where, was: undefined, is: true })),
    ...[...today.limits]
      .map(([where, is]) => ({ where, was: released.limits.get(where), is }))
      .filter(
        ({ where, was, is }) => released.offers.has(where.replace(/ \w+$/, '')) && is < (was ?? Infinity),
      ),
  ];
}
