// Edits a policy's text, and leaves its comments and every other line as they were.
import type { Json } from '@lockstep/model';
import { applyEdits, modify } from 'jsonc-parser';
import { diff3Merge } from 'node-diff3';
import { isMap, isNode, isScalar, isSeq, parseDocument, YAMLMap, type Document, type YAMLSeq } from 'yaml';
import { isJson, readPolicyText, valueAt, type KeyPath } from './read-text.js';

export type Edit =
  /** `undefined` removes the key. */
  | { path: KeyPath; set: Json | undefined }
  | { path: KeyPath; append: Json }
  | { path: KeyPath; appendAll: Json[] }
  | { path: KeyPath; removeAt: number };

type Step = Exclude<Edit, { append: Json }>;

/** Null when the key lies behind an alias or a value of another kind, which only a person should rewrite. */
export function editText({ file, text }: { file: string; text: string }, edit: Edit): string | null {
  if ('append' in edit) return editText({ file, text }, { path: edit.path, appendAll: [edit.append] });
  const value = readPolicyText({ file, text });
  if (!value) return null;
  const present = valueAt(value, edit.path) ?? null;
  if (!('set' in edit) && present !== null && !Array.isArray(present)) return null;
  const whole = 'appendAll' in edit && present === null ? { path: edit.path, set: edit.appendAll } : edit;
  try {
    return isJson({ file, text }) ? editJson(text, whole) : editYaml(text, whole);
  } catch {
    return null;
  }
}

function editJson(text: string, edit: Step): string {
  const formattingOptions = { insertSpaces: true, tabSize: /^ +(?=")/m.exec(text)?.[0].length ?? 2 };
  const setIn = (current: string, place: number[], value: Json | undefined): string =>
    applyEdits(current, modify(current, [...edit.path, ...place], value, { formattingOptions }));
  if ('appendAll' in edit)
    return edit.appendAll.reduce<string>((current, item) => setIn(current, [-1], item), text);
  return 'set' in edit ? setIn(text, [], edit.set) : setIn(text, [edit.removeAt], undefined);
}

function editYaml(text: string, edit: Step): string {
  const document: Document = parseDocument(text, { merge: true });
  const style = {
    lineWidth: 0,
    singleQuote: true,
    flowCollectionPadding: false,
    indent: /^ +(?=\w)/m.exec(text)?.[0].length ?? 2,
    indentSeq: !/^( *)\w+:\n\1- /m.test(text),
  };
  const before = document.toString(style);
  change(document, edit);
  const after = document.toString(style);
  // The library restyles lines that were not edited, so only what the edit did is carried over to the text.
  const carried = diff3Merge(text.split('\n'), before.split('\n'), after.split('\n'))
    .flatMap((region) => region.ok ?? region.conflict.b)
    .join('\n');
  const meaning = (each: string): string => JSON.stringify(readPolicyText({ file: '.yaml', text: each }));
  return meaning(carried) === meaning(after) ? carried : after;
}

function change(document: Document, edit: Step): void {
  const key = String(edit.path.at(-1) ?? '');
  const parent = edit.path.slice(0, -1).reduce<unknown>((outer, step) => {
    if (typeof step === 'number' && isSeq(outer)) return outer.get(step);
    if (typeof step === 'number' || !isMap(outer)) throw new Error('Not of that kind');
    if ((outer.get(step) ?? null) === null) put(document, outer, step, new YAMLMap());
    return outer.get(step);
  }, document.contents);
  if (!isMap(parent)) throw new Error('Not a mapping');
  if ('set' in edit) {
    if (edit.set !== undefined) return put(document, parent, key, edit.set);
    return remove(
      parent,
      parent.items.findIndex((pair) => isScalar(pair.key) && String(pair.key.value) === key),
    );
  }
  const list = parent.get(key);
  if (!isSeq(list)) throw new Error('Not a list');
  if ('removeAt' in edit) return remove(list, edit.removeAt);
  if (list.items.length === 0) list.flow = false;
  for (const item of edit.appendAll) list.add(document.createNode(item));
}

function put(document: Document, map: YAMLMap, key: string, value: unknown): void {
  const node = document.createNode(value);
  const old = map.get(key, true);
  if (old) {
    const { comment, commentBefore, anchor } = old;
    Object.assign(node, { comment, commentBefore, anchor });
    return map.set(key, node);
  }
  // A key that it gets through `<<` would be replaced, not added to.
  if (map.items.some((pair) => isScalar(pair.key) && pair.key.source === '<<')) throw new Error('Merged');
  if (map.items.length === 0) map.flow = false;
  // A policy's own keys stay above its settings.
  const settings = map.items.findIndex((pair) => isScalar(pair.key) && pair.key.value === 'settings');
  map.items.splice(settings < 0 ? map.items.length : settings, 0, document.createPair(key, node));
}

/** A comment above an item often heads those that follow, so it stays. */
function remove(collection: YAMLMap | YAMLSeq, index: number): void {
  if (index < 0) return;
  const [gone, next] = (isMap(collection) ? collection.items.map(({ key }) => key) : collection.items).slice(
    index,
  );
  collection.items.splice(index, 1);
  if (!isNode(gone) || !gone.commentBefore) return;
  const above = (below?: string | null): string => [gone.commentBefore, below].filter(Boolean).join('\n');
  if (isNode(next)) next.commentBefore = above(next.commentBefore);
  else collection.comment = above(collection.comment);
}
