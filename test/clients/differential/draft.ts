import { isJsonObject, type Json, type JsonObject, type Scope } from '@lockstep/model';
import type { Dice } from './dice.js';

export interface DraftFile {
  scope: Scope;
  /** Its name in `managed-settings.d`. */
  dropIn?: string;
  settings: JsonObject;
  /** Written in place of the settings. */
  text?: string;
}

/** In the client's order, which is neither numeric nor blind to case. It skips the last three. */
const DROP_INS = '10-a.json 9-b.json Z.json _c.json a.json zz.json ~.json .hidden.json a.JSON b.json.bak';
const LOWER: Scope[] = ['user', 'user', 'project', 'local', 'flag'];

/** The settings files of one case, while they are being made. */
export class Draft {
  readonly managed: DraftFile[];
  readonly lower: DraftFile[];

  constructor(readonly dice: Dice) {
    const names = dice.some(DROP_INS.split(' '), dice.pick([0, 0, 1, 2, 3]));
    this.managed = [
      { scope: 'managed', settings: {} },
      ...names.map((dropIn): DraftFile => ({ scope: 'managed', dropIn, settings: {} })),
    ];
    const scopes = new Set(dice.some(LOWER, 1 + dice.below(4)));
    this.lower = [...scopes].map((scope) => ({ scope, settings: {} }));
  }

  /** One of the files; a managed one `percent` times in a hundred. */
  file(percent: number): DraftFile {
    return this.dice.pick(this.dice.chance(percent) ? this.managed : this.lower);
  }
}

function slot({ settings }: DraftFile, key: string): [JsonObject, string] {
  const names = key.split('.');
  let parent = settings;
  for (const name of names.slice(0, -1)) {
    const child = parent[name];
    parent = parent[name] = isJsonObject(child) ? child : {};
  }
  return [parent, names.at(-1) ?? ''];
}

export function set(file: DraftFile, key: string, value: Json): void {
  const [parent, name] = slot(file, key);
  parent[name] = structuredClone(value);
}

export function append(file: DraftFile, key: string, entry: Json): void {
  const [parent, name] = slot(file, key);
  const list = parent[name];
  parent[name] = [...(Array.isArray(list) ? list : []), entry];
}
