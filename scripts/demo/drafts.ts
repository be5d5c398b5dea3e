// The policy files that the demo's author edits.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PolicyUpload } from '@lockstep/protocol';
import type { Json } from '@lockstep/model';
import { parseDocument, type Document } from 'yaml';
import { CHECKOUT } from '../../test/support/programs.js';

export class Draft {
  private readonly document: Document;

  constructor(
    readonly name: string,
    folder = 'policies',
  ) {
    this.document = parseDocument(readFileSync(join(CHECKOUT, folder, `${name}.yaml`), 'utf8'));
  }

  get upload(): PolicyUpload {
    return { file: `${this.name}.yaml`, text: this.document.toString({ lineWidth: 0 }) };
  }

  set(key: string, value: Json): this {
    this.document.setIn(key.split('.'), value);
    return this;
  }

  /** `list` is a key under `sandbox`. */
  add(list: string, entry: string): this {
    const path = ['settings', 'sandbox', ...list.split('.')];
    if (this.document.hasIn(path)) this.document.addIn(path, entry);
    else this.document.setIn(path, this.document.createNode([entry]));
    return this;
  }
}
